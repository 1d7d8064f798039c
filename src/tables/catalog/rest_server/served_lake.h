#pragma once

#include <memory>
#include <vector>

#include "io/http/routes.h"
#include "io/storage/object_store.h"
#include "tables/catalog/sql_catalog.h"

namespace podium::catalog {

struct ServedLake {
  std::unique_ptr<SqlCatalog> catalog;
  std::unique_ptr<storage::ObjectStore> store;
  /// The pipeline's tables that other engines may write. The name `*` is a whole namespace.
  std::vector<iceberg::TableName> allow_writes;
  bool read_only = false;
};

/// Serves the lake as an Iceberg REST catalog, under `/iceberg/v1`.
void AddRestRoutes(http::Routes& routes, ServedLake lake);

}  // namespace podium::catalog
