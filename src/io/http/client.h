#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/registry.h"
#include "base/result.h"

namespace podium::http {

struct SigningKeys {
  std::string key_id;  ///< Empty if no credentials were found.
  std::string secret;
  std::string session_token;
  std::string region;
};

/// Signs a request as AWS's services require.
struct SigV4 {
  std::string service;
  SigningKeys keys;
};

/// Who finds each cloud's current keys, such as `aws`. Temporary keys change, so ask every time.
Registry<SigningKeys (*)()>& KeyProviders();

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
