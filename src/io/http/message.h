#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace podium::http {

using Pairs = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method;
  std::string path;   ///< As sent, up to any `?`.
  std::string query;  ///< As sent, after it.
  Pairs headers;      ///< Names are in lower case.
  Pairs parameters;   ///< The route's `{name}`s, percent-decoded: any bytes at all.
  std::string body;   ///< Unpacked, if it came as gzip.
  std::string peer;   ///< The address that the connection came from, which may be a proxy's.
  bool is_http_1_0 = false;
  bool is_trusted = false;  ///< See `Guard::Trusts`. It is set for the collector's routes.

  /// These two give empty text where there is none.
  [[nodiscard]] std::string_view Header(std::string_view lower_case_name) const;
  [[nodiscard]] std::string_view Parameter(std::string_view name) const;

  /// The query's names and values, decoded.
  [[nodiscard]] Pairs QueryPairs() const;
  [[nodiscard]] std::optional<std::string> Query(std::string_view name) const;
};

struct Response {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";
  Pairs headers;  ///< Further ones. Control characters in them become spaces.

  /// `{"success": false, "code": …, "message": …}`. A 429 or 503 also gets Retry-After.
  static Response Error(int status, std::string_view code, std::string_view message);
};

/// The status line and headers, with the blank line that ends them.
std::string FormatHead(const Response& response, bool keep_alive);

/// Takes a time that tells nothing of where the two differ, or of their lengths.
bool SecretsMatch(std::string_view left, std::string_view right);

}  // namespace podium::http
