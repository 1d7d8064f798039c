#pragma once

#include <string>
#include <string_view>

#include "app/console/limits.h"
#include "base/json.h"
#include "base/result.h"
#include "io/http/message.h"
#include "operations/run/session.h"

namespace podium::console {

/// A request that only the lake can answer, as the server hands it to a reader.
struct Question {
  size_t route = 0;  ///< Into `LakeRoutes()`.
  operations::Where where;
  Micros now = 0;
  Limits limits;
  /// The route's first and second path parameters, and the body. All are UTF-8, without NUL.
  std::string subject;
  std::string detail;
  std::string body;

  [[nodiscard]] std::string Encode() const;
  static Result<Question> Decode(std::string_view bytes);
};

/// What a reader hands back. Headers are left out.
std::string EncodeAnswer(const http::Response& answer);
Result<http::Response> DecodeAnswer(std::string_view bytes);

inline http::Response AsAnswer(const Json& json) { return {.body = json.text()}; }

/// The response that tells of an error, with its hint.
http::Response Refusal(const Error& error);

}  // namespace podium::console
