#pragma once

// The calls of the REST protocol. Each gives its reply's body, which is null where there is none.

#include "tables/catalog/rest_server/outcome.h"
#include "tables/catalog/rest_server/served_lake.h"

namespace podium::catalog {

struct Call {
  const ServedLake& lake;
  const http::Request& request;
  iceberg::TableName name;  ///< As much of it as the path gives.
  Document body;
};

Outcome<Document> ListNamespaces(const Call& call);
Outcome<Document> LoadNamespace(const Call& call);
Outcome<Document> CreateNamespace(const Call& call);
Outcome<Document> UpdateNamespace(const Call& call);
Outcome<Document> DropNamespace(const Call& call);

Outcome<Document> ListTables(const Call& call);
Outcome<Document> LoadTable(const Call& call);
Outcome<Document> CreateTable(const Call& call);
Outcome<Document> RegisterTable(const Call& call);
Outcome<Document> UpdateTable(const Call& call);
Outcome<Document> CommitTransaction(const Call& call);
Outcome<Document> RenameTable(const Call& call);

/// A purge also removes the files in its folder, unless another table shares that folder.
Outcome<Document> DropTable(const Call& call);

/// The body that `LoadNamespace` gives, or 404.
Outcome<Document> DescribeNamespace(const ServedLake& lake, const std::string& space);

/// The catalog's name for a namespace, from a body's list of levels or from a URL's text.
Outcome<std::string> JoinLevels(const Document& levels);
std::string SpaceInUrl(std::string_view text);

}  // namespace podium::catalog
