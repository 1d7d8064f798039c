#pragma once

#include <memory>
#include <string>

#include "base/result.h"
#include "tables/catalog/sql_catalog.h"

namespace podium::catalog {

/// kReadWrite creates the file in its existing folder. kReadOnly gives kNotFound if there is
/// none, never waits for a writer, and works in a folder that cannot be written.
Result<std::unique_ptr<SqlCatalog>> OpenSqliteCatalog(const std::string& path,
                                                      const std::string& catalog_name,
                                                      Access access);

}  // namespace podium::catalog
