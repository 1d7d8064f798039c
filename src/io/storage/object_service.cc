#include "io/storage/object_service.h"

#include "base/text.h"

namespace podium::storage {
namespace {

std::string_view AfterScheme(std::string_view url) { return url.substr(url.find("://") + 3); }

}  // namespace

Registry<ObjectService*>& ObjectServices() {
  static Registry<ObjectService*> services;
  return services;
}

ObjectService* ServiceOf(std::string_view location) {
  ObjectService* const* service = ObjectServices().FindByScheme(location);
  return service != nullptr ? *service : nullptr;
}

std::string BucketOf(std::string_view location) {
  const std::string_view path = AfterScheme(location);
  return std::string(path.substr(0, path.find('/')));
}

std::string CanonicalUrl(std::string_view location) {
  const std::string_view path = AfterScheme(location);
  return Format("{}://{}{}", ServiceOf(location)->names().scheme, path,
                path.contains('/') ? "" : "/");
}

std::string RemoteSchemes() {
  std::vector<std::string> schemes;
  for (const std::string& name : ObjectServices().Names()) {
    if ((*ObjectServices().Find(name))->names().scheme == name) schemes.push_back(name + "://");
  }
  return Join(schemes, " or ");
}

}  // namespace podium::storage
