#pragma once

#include <memory>
#include <string>

#include "tables/catalog/sql_catalog.h"

namespace podium::catalog {

/// kReadWrite creates the file in its existing folder. kReadOnly gives kNotFound if there is
/// none, never waits for a writer, and works in a folder that cannot be written.
Result<std::unique_ptr<SqlCatalog>> OpenSqliteCatalog(const std::string& path,
                                                      const std::string& catalog_name,
                                                      Access access);

/// A SQLite catalog whose file is an object in a bucket. A commit replaces the whole object, on the
/// condition that no one else has, so any number of machines may share it.
/// With no such object it has no tables, and kReadWrite creates one.
Result<std::unique_ptr<SqlCatalog>> OpenBucketCatalog(const std::string& location,
                                                      const std::string& catalog_name,
                                                      Access access);

}  // namespace podium::catalog
