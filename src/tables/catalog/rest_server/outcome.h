#pragma once

#include <expected>
#include <string>

#include "tables/catalog/document.h"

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

}  // namespace podium::catalog
