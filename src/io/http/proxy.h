#pragma once

// What a request tells of the way that it came. A client can claim any of it, and a proxy need
// leave no sign, so it may shut a request out but must never let one in.

#include <string>
#include <string_view>

#include "io/http/message.h"

namespace podium::http {

/// Whether a `Host` is `localhost` or a loopback address. Any other name could be an attacker's,
/// made to resolve to this machine.
bool NamesLoopback(std::string_view authority);

/// Whether it has a header that proxies add, or is HTTP/1.0, as nginx sends by default.
bool HasSignOfProxy(const Request& request);

/// The address of whoever made it. Empty if it came through a proxy that does not tell.
std::string ClientAddress(const Request& request);

/// How the client reached this server.
struct PublicAddress {
  bool is_https = false;
  std::string host;
};

PublicAddress PublicAddressOf(const Request& request);

}  // namespace podium::http
