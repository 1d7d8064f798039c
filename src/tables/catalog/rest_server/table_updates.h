#pragma once

#include "tables/catalog/document.h"

namespace podium::catalog {

/// Checks a commit's requirements against `table`, which is null if there is none yet.
/// kConflict if one does not hold, and kBadInput if one is unknown.
Result<void> CheckRequirements(const Document& table, const Document& requirements);

/// `table` after a commit's updates; a null one starts empty. kBadInput if they make no sense,
/// and kConflict if they were made for an older version.
Result<Document> ApplyUpdates(Document table, const Document& updates);

/// The updates that build the table which a request to create one describes. Its fields are
/// numbered afresh, as the protocol leaves that to the catalog.
Result<Document> UpdatesToCreate(const Document& request, const std::string& location);

/// The ids in a schema or a type, one level before those below it, which is the order in which the
/// reference implementation numbers them.
std::vector<Document*> FieldIdsIn(Document& type);

}  // namespace podium::catalog
