#include "app/server/lake_catalog.h"

#include "io/storage/local_store.h"
#include "io/storage/open_store.h"
#include "tables/catalog/backends.h"
#include "tables/lake/stores/open_catalog.h"

namespace podium::server {

Result<std::optional<catalog::ServedLake>> OpenServedLake(const operations::Session& session,
                                                          const Options& options) {
  using catalog::Access;
  const lake::Address address = session.LakeAddress();
  if (!catalog::IsSql(address.catalog)) return std::nullopt;
  if (!options.read_only) {
    PODIUM_TRY(storage::LocalStore(address.local_folder).CreateFolders(address.local_folder));
  }
  auto opened =
      lake::OpenSqlCatalog(address, options.read_only ? Access::kReadOnly : Access::kReadWrite);
  if (!opened && opened.error().code == Code::kNotFound) return std::nullopt;
  return catalog::ServedLake{.catalog = PODIUM_TRY(std::move(opened)),
                             .store = storage::OpenStore(address.root),
                             .allow_writes = session.project().settings.allow_writes,
                             .read_only = options.read_only || !address.environment.empty()};
}

}  // namespace podium::server
