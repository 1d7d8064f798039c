#pragma once

#include <set>
#include <string>

#include "base/time.h"
#include "tables/catalog/address.h"
#include "tables/catalog/document.h"
#include "tables/catalog/rest_client/transport.h"

namespace podium::catalog {

/// Signed-in requests to an Iceberg REST catalog. One thread at a time.
class RestConnection {
 public:
  /// Asks the catalog for its configuration.
  static Result<RestConnection> Open(Address address);

  /// `path` follows `/v1/{prefix}/`. A request is repeated while it gets no reply, or one that
  /// says to try later, so even a refusal may follow an attempt that succeeded.
  Result<HttpReply> Send(const std::string& method, const std::string& path,
                         const Document& body = {});

  /// The body of a success, and otherwise `Refusal`.
  [[nodiscard]] Result<Document> BodyOf(const HttpReply& reply) const;

  /// The catalog's own words, less any secret. The code is kNotFound for 404, kConflict for 409,
  /// kUnsupported for the other statuses that blame the request, and otherwise kIo.
  [[nodiscard]] std::unexpected<Error> Refusal(const HttpReply& reply) const;

  [[nodiscard]] bool offers_transactions() const { return offers_transactions_; }

 private:
  explicit RestConnection(Address address);

  Result<HttpReply> SendSignedIn(HttpRequest request);
  Result<void> SignIn(HttpRequest& request);
  Result<void> RenewToken();
  Result<HttpReply> SendPatiently(const HttpRequest& request);

  Address address_;
  Transport transport_;
  std::string prefix_;  ///< Empty, or with its closing slash.
  bool offers_transactions_ = false;
  std::string token_;
  Micros renew_at_ = 0;
};

}  // namespace podium::catalog
