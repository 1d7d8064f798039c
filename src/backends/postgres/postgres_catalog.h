#pragma once

#include <memory>
#include <string>

#include "tables/catalog/sql_catalog.h"

namespace podium::catalog {

/// `url` is any that libpq takes. No error repeats it. A lost connection is opened again.
Result<std::unique_ptr<SqlCatalog>> OpenPostgresCatalog(const std::string& url,
                                                        const std::string& catalog_name,
                                                        Access access);

}  // namespace podium::catalog
