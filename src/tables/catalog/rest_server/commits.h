#pragma once

#include <vector>

#include "tables/catalog/rest_server/calls.h"

namespace podium::catalog {

/// The table after `updates`, if it is one that may be stored. Nothing is written.
Outcome<Document> DraftTable(const ServedLake& lake, const iceberg::TableName& name,
                             const Document& base, const Document& updates);

/// Commits the changes together, and gives each table's `metadata-location` and `metadata`.
/// If another writer gets in first, the requirements are checked against its version.
Outcome<std::vector<Document>> CommitChanges(const ServedLake& lake,
                                             const std::vector<RestChange>& changes);

std::unexpected<Refusal> NoSuchTable(const iceberg::TableName& name);

}  // namespace podium::catalog
