#pragma once

#include <memory>
#include <string>

#include "base/registry.h"
#include "io/storage/object_store.h"
#include "tables/catalog/address.h"
#include "tables/catalog/sql_catalog.h"

namespace podium::catalog {

/// A kind of catalog that a URL names. It has one of the two functions, whose errors never repeat
/// a secret of the address.
struct Backend {
  /// For a database server, where a `SqlCatalog` keeps its tables.
  Result<std::unique_ptr<Database>> (*connect)(const std::string& url) = nullptr;

  /// For a catalog with a protocol of its own. It keeps the tables of each `environment` apart.
  /// `store` is the lake's, and outlives the catalog.
  Result<std::unique_ptr<iceberg::Catalog>> (*open)(const Address& address,
                                                    const std::string& environment,
                                                    storage::ObjectStore& store,
                                                    Access access) = nullptr;
};

/// By scheme. Iceberg REST is there from the start, as `http` and `https`.
Registry<Backend>& Backends();

/// Whether it is a `SqlCatalog`: `catalog.db`, or one in a database server.
bool IsSql(const Address& address);

}  // namespace podium::catalog
