#pragma once

#include <memory>

#include "io/storage/object_store.h"
#include "tables/iceberg/catalog.h"

namespace podium::lake {

/// A writer's view of `catalog`: it leaves a `CommitMark` for each commit and drop, and holds each
/// listing against the marks. A table that the catalog has lost, or has in an older version, is
/// still listed, and `Find` gives kCorrupt for it. So nothing starts it anew, builds on the old
/// version, or takes its later files for garbage.
/// `store` is the lake's, and must outlive the result.
std::unique_ptr<iceberg::Catalog> WithCommitMarks(std::unique_ptr<iceberg::Catalog> catalog,
                                                  storage::ObjectStore& store);

}  // namespace podium::lake
