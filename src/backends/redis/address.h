#pragma once

#include <string>

#include "base/result.h"
#include "base/time.h"

namespace podium::redis {

struct Address {
  std::string host;
  int port = 6379;
  bool uses_tls = false;
  std::string ca_file;  ///< Empty trusts the system's authorities.
  std::string user;
  std::string password;
  std::string database = "0";
  std::string prefix = "podium";
  Micros read_timeout = kSecond / 4;
  bool trusts_restarts = false;  ///< The server loses no write when it restarts.

  /// `host:port`, which is safe to show.
  [[nodiscard]] std::string Name() const { return host + ":" + std::to_string(port); }
};

/// `redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE][?OPTION=VALUE&…]`.
/// Errors never repeat the URL.
Result<Address> ParseAddress(std::string_view url);

}  // namespace podium::redis
