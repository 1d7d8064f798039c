#pragma once

#include <string>

#include "base/result.h"
#include "io/storage/object_store.h"
#include "tables/iceberg/catalog.h"

namespace podium::catalog {

/// Writes the metadata that makes the change of `swap` on top of the version at `current`, which
/// another engine committed after the swap's base. That engine's rows are all kept.
/// kConflict if both took rows out or both changed the columns.
Result<iceberg::Swap> RebaseSwap(const iceberg::Swap& swap, const std::string& current,
                                 storage::ObjectStore& store);

}  // namespace podium::catalog
