#pragma once

#include <string>

#include "tables/catalog/document.h"

namespace podium::catalog {

/// The updates that build the table which a request to create one describes. Its fields are
/// numbered afresh, as the protocol leaves that to the catalog.
Result<Document> UpdatesToCreate(const Document& request, const std::string& location);

}  // namespace podium::catalog
