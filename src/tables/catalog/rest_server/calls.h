#pragma once

// The calls of the REST protocol. Each gives its reply's body, which is null where there is none.

#include <expected>
#include <string>

#include "tables/catalog/document.h"
#include "tables/catalog/rest_server/served_lake.h"

namespace podium::catalog {

/// An error as the REST protocol reports it. Clients choose their exception by `type`.
struct Refusal {
  /// Lets `PODIUM_TRY` pass up a failure of the store, the catalog or a commit's updates.
  Refusal(const Error& error) : message(error.message) {
    if (error.code == Code::kBadInput) *this = {400, "BadRequestException", message};
    if (error.code == Code::kConflict) *this = {409, "CommitFailedException", message};
    if (error.code == Code::kOutcomeUnknown) type = "CommitStateUnknownException";
  }
  Refusal(int http_status, std::string error_type, std::string text)
      : status(http_status), type(std::move(error_type)), message(std::move(text)) {}

  int status = 500;
  std::string type = "InternalServerError";
  std::string message;
};

template <typename T>
using Outcome = std::expected<T, Refusal>;

inline std::unexpected<Refusal> Refuse(int status, std::string type, std::string message) {
  return std::unexpected(Refusal(status, std::move(type), std::move(message)));
}

inline std::unexpected<Refusal> BadRequest(std::string message) {
  return Refuse(400, "BadRequestException", std::move(message));
}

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
