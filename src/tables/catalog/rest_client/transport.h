#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace podium::catalog {

struct HttpRequest {
  std::string method;
  std::string url;
  std::string body;
  std::vector<std::string> headers;  ///< `Name: value`.

  /// With a `sigv4_scope`, which is `REGION:SERVICE`, the request is signed as AWS requires.
  std::string sigv4_scope;
  std::string key_id;
  std::string secret;
};

struct HttpReply {
  long status = 0;
  std::string body;

  [[nodiscard]] bool succeeded() const { return status / 100 == 2; }
};

/// Makes HTTP requests over a connection that it keeps open. It follows no redirect, since that
/// could carry a token elsewhere. One thread at a time.
class Transport {
 public:
  Transport();

  /// An error means that no whole reply came; the server may still have acted.
  Result<HttpReply> Send(const HttpRequest& request);

 private:
  std::unique_ptr<void, void (*)(void*)> curl_;
};

/// For one segment of a path, or one value of a query or a form.
std::string PercentEncode(std::string_view text);

}  // namespace podium::catalog
