#pragma once

#include <memory>
#include <string>

#include "base/result.h"
#include "iceberg/catalog.h"

namespace podium::catalog {

enum class Access { kReadOnly, kReadWrite };

/// Opens a catalog in the layout of Iceberg's JDBC catalog and PyIceberg's SqlCatalog.
/// kReadWrite creates the file in its existing folder. kReadOnly gives kNotFound if there is
/// none, never waits for a writer, and works in a folder that cannot be written.
Result<std::unique_ptr<iceberg::Catalog>> OpenSqliteCatalog(const std::string& path,
                                                            const std::string& catalog_name,
                                                            Access access);

}  // namespace podium::catalog
