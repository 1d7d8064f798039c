#pragma once

#include <memory>

#include "base/result.h"
#include "io/storage/object_store.h"
#include "tables/catalog/sql_catalog.h"
#include "tables/lake/address.h"

namespace podium::lake {

/// The catalog that `address` names. A reader gets null for a local lake that does not exist yet.
/// kCorrupt if the lake holds tables and the catalog knows of none: starting afresh would hide
/// them. A writer's is `WithCommitMarks`. `store` is the lake's, and must outlive the catalog.
Result<std::unique_ptr<iceberg::Catalog>> OpenCatalog(const Address& address,
                                                      storage::ObjectStore& store,
                                                      catalog::Access access);

/// Without those checks, for an address whose catalog `IsSql`.
Result<std::unique_ptr<catalog::SqlCatalog>> OpenSqlCatalog(const Address& address,
                                                            catalog::Access access);

}  // namespace podium::lake
