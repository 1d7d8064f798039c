#pragma once

#include <string>

#include "base/time.h"
#include "io/http/client.h"
#include "tables/catalog/address.h"
#include "tables/catalog/document.h"

namespace podium::catalog {

/// Signed-in requests to an Iceberg REST catalog. One thread at a time.
class RestConnection {
 public:
  /// Asks the catalog for its configuration.
  static Result<RestConnection> Open(Address address);

  /// `path` follows `/v1/{prefix}/`. A request is repeated while it gets no reply, or one that
  /// says to try later, so even a refusal may follow an attempt that succeeded.
  Result<http::ClientReply> Send(const std::string& method, const std::string& path,
                                 const Document& body = {});

  /// The body of a success, and otherwise `Refusal`.
  [[nodiscard]] Result<Document> BodyOf(const http::ClientReply& reply) const;

  /// The catalog's own words, less any secret. The code is kNotFound for 404, kConflict for 409,
  /// kUnsupported for the other statuses that blame the request, and otherwise kIo.
  [[nodiscard]] std::unexpected<Error> Refusal(const http::ClientReply& reply) const;

  [[nodiscard]] bool offers_transactions() const { return offers_transactions_; }

 private:
  explicit RestConnection(Address address);

  Result<http::ClientReply> SendSignedIn(http::ClientRequest request);
  Result<void> RenewToken();
  Result<http::ClientReply> SendWithRetries(const http::ClientRequest& request);

  Address address_;
  http::Client client_;
  std::string prefix_;  ///< Empty, or with its closing slash.
  bool offers_transactions_ = false;
  std::string token_;
  Micros renew_at_ = 0;
};

}  // namespace podium::catalog
