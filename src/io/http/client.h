#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/http/signing.h"

namespace podium::http {

struct ClientRequest {
  std::string method;
  std::string url;
  std::string body;
  std::vector<std::string> headers;  ///< `Name: value`.
  long timeout_seconds = 60;
  std::optional<SigV4> signature;
};

struct ClientReply {
  long status = 0;
  std::string body;

  [[nodiscard]] bool succeeded() const { return status / 100 == 2; }
};

/// Makes HTTP requests over a connection that it keeps open. It follows no redirect, since that
/// could carry a token elsewhere. One thread at a time.
class Client {
 public:
  Client();

  /// An error means that no whole reply came; the server may still have acted. It quotes no URL.
  Result<ClientReply> Send(const ClientRequest& request);

 private:
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace podium::http
