#pragma once

// The protocol's calls on tables. Each gives its reply's body, which is null where there is none.

#include <string>

#include "tables/catalog/rest_server/outcome.h"
#include "tables/catalog/rest_server/served_lake.h"

namespace podium::catalog {

Outcome<Document> ListTables(const ServedLake& lake, const std::string& space);
Outcome<Document> LoadTable(const ServedLake& lake, const iceberg::TableName& name);
Outcome<Document> CreateTable(const ServedLake& lake, const std::string& space,
                              const Document& request);
Outcome<Document> RegisterTable(const ServedLake& lake, const std::string& space,
                                const Document& request);
Outcome<Document> UpdateTable(const ServedLake& lake, const iceberg::TableName& name,
                              const Document& request);
Outcome<Document> CommitTransaction(const ServedLake& lake, const Document& request);
Outcome<Document> RenameTable(const ServedLake& lake, const Document& request);

/// `purge` also removes the files in its folder, unless another table shares that folder.
Outcome<Document> DropTable(const ServedLake& lake, const iceberg::TableName& name, bool purge);

}  // namespace podium::catalog
