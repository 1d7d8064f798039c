#include "tables/catalog/backends.h"

#include "tables/catalog/rest_client/rest_catalog.h"

namespace podium::catalog {

Registry<Backend>& Backends() {
  static Registry<Backend> backends = [] {
    Registry<Backend> built_in;
    for (const char* scheme : {"http", "https"}) built_in.Add(scheme, {.open = OpenRestCatalog});
    return built_in;
  }();
  return backends;
}

bool IsSql(const Address& address) {
  const Backend* backend = Backends().FindByScheme(address.url);
  return address.url.empty() || (backend != nullptr && backend->connect != nullptr);
}

}  // namespace podium::catalog
