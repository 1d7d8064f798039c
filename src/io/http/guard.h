#pragma once

#include <optional>
#include <string>

#include "io/http/routes.h"

namespace podium::http {

/// Decides who gets in.
struct Guard {
  /// Empty for an open server, which listens on loopback alone.
  std::string token;

  /// Whether the request bears the token or, on an open server, shows no sign of a proxy.
  [[nodiscard]] bool Trusts(const Request& request) const;

  /// The refusal, if the request may not call a route of that class.
  [[nodiscard]] std::optional<Response> Check(const Request& request, Access access) const;
};

}  // namespace podium::http
