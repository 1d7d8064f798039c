#include "tables/lake/stores/open_catalog.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "tables/catalog/backends.h"
#include "tables/catalog/sqlite_catalog.h"
#include "tables/lake/integrity/catalog_check.h"

namespace podium::lake {
namespace {

constexpr const char* kCatalogName = "podium";

std::string CatalogFile(const Address& address) { return address.root + "/catalog.db"; }

Result<void> CheckLocalCatalogIsNotLost(const Address& address) {
  std::error_code ignored;
  if (std::filesystem::exists(CatalogFile(address), ignored) ||
      !std::filesystem::exists(address.root + "/bronze", ignored)) {
    return {};
  }
  return Fail(Code::kCorrupt, Format("{} holds tables, but catalog.db is missing", address.root),
              "restore catalog.db from a backup, or move the folder away to start a new lake");
}

/// A project's settings were checked against the same list.
const catalog::Backend& BackendOf(const catalog::Address& address) {
  const catalog::Backend* backend = catalog::Backends().FindByScheme(address.url);
  PODIUM_CHECK(backend != nullptr);
  return *backend;
}

Result<void> CheckCatalogKnowsLake(const Address& address, iceberg::Catalog& catalog,
                                   storage::ObjectStore& store) {
  // A run writes its log last, so files there mean that tables were committed before.
  if (PODIUM_TRY(catalog.Find(iceberg::TableName::Of(TableRole::kMeta, "runs"))) ||
      PODIUM_TRY(store.List(store.Root() + "/meta/runs")).empty()) {
    return {};
  }
  const iceberg::Listing tables = PODIUM_TRY(catalog.List());
  const auto is_ours = [](const auto& table) {
    return iceberg::IsPipelineSpace(table.first.space);
  };
  if (std::ranges::any_of(tables, is_ours)) return {};
  return Fail(Code::kCorrupt,
              Format("{} holds tables, but the catalog knows none of them", address.root),
              "check `catalog` in podium.yaml, restore the catalog or register the tables in it, "
              "or set `lake` to an empty place");
}

}  // namespace

Result<std::unique_ptr<catalog::SqlCatalog>> OpenSqlCatalog(const Address& address,
                                                            catalog::Access access) {
  const catalog::Address& named = address.catalog;
  if (!named.url.empty()) {
    const std::string suffix = address.environment.empty() ? "" : "_env_" + address.environment;
    return catalog::SqlCatalog::Open(PODIUM_TRY(BackendOf(named).connect(named.url)),
                                     named.name + suffix, access);
  }
  return address.IsShared()
             ? catalog::OpenBucketCatalog(CatalogFile(address), kCatalogName, access)
             : catalog::OpenSqliteCatalog(CatalogFile(address), kCatalogName, access);
}

Result<std::unique_ptr<iceberg::Catalog>> OpenCatalog(const Address& address,
                                                      storage::ObjectStore& store,
                                                      catalog::Access access) {
  if (!address.IsShared()) PODIUM_TRY(CheckLocalCatalogIsNotLost(address));
  Result<std::unique_ptr<iceberg::Catalog>> catalog =
      catalog::IsSql(address.catalog)
          ? OpenSqlCatalog(address, access)
          : BackendOf(address.catalog).open(address.catalog, address.environment, store, access);
  if (!catalog && !address.IsShared() && catalog.error().code == Code::kNotFound) return nullptr;
  if (!catalog) return catalog;
  PODIUM_TRY(CheckCatalogKnowsLake(address, **catalog, store));
  if (access == catalog::Access::kReadOnly) return catalog;
  return WithCommitMarks(*std::move(catalog), store);
}

}  // namespace podium::lake
