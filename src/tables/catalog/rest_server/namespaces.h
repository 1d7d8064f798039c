#pragma once

// The protocol's calls on namespaces. Each gives its reply's body, which is null where there is
// none.

#include <string>

#include "tables/catalog/rest_server/outcome.h"
#include "tables/catalog/rest_server/served_lake.h"

namespace podium::catalog {

/// The catalog's name for a list of levels, and the reverse.
Outcome<std::string> JoinLevels(const Document& levels);
Document LevelsOf(const std::string& space);

/// With an empty `parent`, those at the top.
Outcome<Document> ListNamespaces(const ServedLake& lake, const std::string& parent);
Outcome<Document> LoadNamespace(const ServedLake& lake, const std::string& space);
Outcome<Document> CreateNamespace(const ServedLake& lake, const Document& request);
Outcome<Document> UpdateNamespace(const ServedLake& lake, const std::string& space,
                                  const Document& request);
Outcome<Document> DropNamespace(const ServedLake& lake, const std::string& space);

}  // namespace podium::catalog
