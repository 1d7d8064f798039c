#pragma once

#include <memory>
#include <string>

#include "tables/catalog/sql_catalog.h"

namespace podium::catalog {

/// A SQLite catalog whose file is an object in a bucket. A commit replaces the whole object, on the
/// condition that no one else has, so any number of machines may share it.
/// With no such object it has no tables, and kReadWrite creates one.
Result<std::unique_ptr<SqlCatalog>> OpenBucketCatalog(const std::string& location,
                                                      const std::string& catalog_name,
                                                      Access access);

}  // namespace podium::catalog
