#pragma once

#include <memory>
#include <string>

#include "io/storage/object_store.h"
#include "tables/catalog/address.h"
#include "tables/catalog/sql_catalog.h"
#include "tables/iceberg/catalog.h"

namespace podium::catalog {

/// An Iceberg REST catalog, of which it needs only commits of one table.
///
/// Swaps still apply together, because each commit is first appended to a journal in the catalog,
/// and no writer appends before it has completed the entry before. So only the newest entry can be
/// half done: a writer completes it, and a reader sees it as if it were complete.
/// `store` holds the metadata files that swaps name, and must outlive the catalog.
Result<std::unique_ptr<iceberg::Catalog>> OpenRestCatalog(const Address& address,
                                                          const std::string& environment,
                                                          storage::ObjectStore& store,
                                                          Access access);

}  // namespace podium::catalog
