#include "tables/catalog/rest_client/connection.h"

#include <algorithm>

#include "base/random.h"
#include "base/text.h"
#include "io/http/percent.h"

namespace podium::catalog {
namespace {

constexpr int kMaxAttempts = 7;

bool MayPassLater(long status) {
  return status == 408 || status == 429 || (status >= 500 && status != 501);
}

bool AsksToSignIn(long status) { return status == 401 || status == 419; }

http::SigningKeys AwsKeys() {
  const auto* provider = http::KeyProviders().Find("aws");
  return provider != nullptr ? (*provider)() : http::SigningKeys();
}

/// Iceberg, OAuth2 and AWS each put it elsewhere.
std::string MessageIn(const std::string& body) {
  const Document reply = ParseJson(body).value_or(Document());
  for (const Document* message :
       {&Member(Member(reply, "error"), "message"), &Member(reply, "error_description"),
        &Member(reply, "error"), &Member(reply, "message")}) {
    if (message->is_string()) return message->get<std::string>();
  }
  return "";
}

}  // namespace

RestConnection::RestConnection(Address address)
    : address_(std::move(address)), token_(address_.token) {
  while (address_.url.ends_with('/')) address_.url.pop_back();
  if (address_.url.ends_with("/v1")) address_.url.resize(address_.url.size() - 3);
}

Result<RestConnection> RestConnection::Open(Address address) {
  const std::string query =
      address.warehouse.empty() ? "" : "?warehouse=" + http::PercentEncode(address.warehouse);
  RestConnection connection(std::move(address));
  const http::ClientReply reply = PODIUM_TRY(connection.Send("GET", "config" + query));
  Result<Document> config = connection.BodyOf(reply);
  if (!config && config.error().hint.empty()) {
    config.error().code = Code::kIo;
    config.error().hint = "check that `catalog` is an Iceberg REST catalog's URL, and `warehouse`";
  }
  if (!config) return std::unexpected(config.error());
  for (const char* group : {"defaults", "overrides"}) {
    const Document& prefix = Member(Member(*config, group), "prefix");
    if (prefix.is_string() && !prefix.get<std::string>().empty())
      connection.prefix_ = prefix.get<std::string>() + "/";
  }
  for (const Document& endpoint : Member(*config, "endpoints")) {
    connection.offers_transactions_ |= endpoint == "POST /v1/{prefix}/transactions/commit";
  }
  return connection;
}

Result<http::ClientReply> RestConnection::Send(const std::string& method, const std::string& path,
                                               const Document& body) {
  const http::ClientRequest request{.method = method,
                                    .url = Format("{}/v1/{}{}", address_.url, prefix_, path),
                                    .body = body.is_null() ? "" : TextOf(body),
                                    .headers = {"Content-Type: application/json"}};
  http::ClientReply reply = PODIUM_TRY(SendSignedIn(request));
  if (!AsksToSignIn(reply.status) || address_.client_secret.empty()) return reply;
  renew_at_ = 0;
  return SendSignedIn(request);
}

Result<Document> RestConnection::BodyOf(const http::ClientReply& reply) const {
  if (!reply.succeeded()) return Refusal(reply);
  Result<Document> body = ParseJson(reply.body);
  if (body && body->is_object()) return body;
  return Fail(Code::kIo, Format("the catalog at {} did not answer with JSON", address_.url));
}

std::unexpected<Error> RestConnection::Refusal(const http::ClientReply& reply) const {
  std::string message = MessageIn(reply.body);
  std::vector<std::string> secrets = {token_, address_.client_secret,
                                      http::PercentEncode(address_.client_secret)};
  // AWS quotes the request that it expected, which has the session's token.
  if (!address_.sigv4_service.empty()) secrets.push_back(AwsKeys().session_token);
  for (const std::string& secret : secrets) {
    if (!secret.empty()) message = ReplaceAll(message, secret, "…");
  }
  Error error{Code::kIo, Format("the catalog at {} answered {}{}{}", address_.url, reply.status,
                                message.empty() ? "" : ": ", Abbreviate(message, 400))};
  if (AsksToSignIn(reply.status) || reply.status == 403) {
    error.hint = "check `token`, `oauth2` or `sigv4` under `catalog`, and what it is allowed to do";
  }
  if (reply.status / 100 == 4 && !MayPassLater(reply.status) && !AsksToSignIn(reply.status)) {
    error.code = Code::kUnsupported;
  }
  if (reply.status == 404) error.code = Code::kNotFound;
  if (reply.status == 409) error.code = Code::kConflict;
  return std::unexpected(std::move(error));
}

Result<http::ClientReply> RestConnection::SendSignedIn(http::ClientRequest request) {
  if (!address_.client_secret.empty() && WallClock() >= renew_at_) PODIUM_TRY(RenewToken());
  if (!token_.empty()) request.headers.push_back("Authorization: Bearer " + token_);
  if (address_.sigv4_service.empty()) return SendWithRetries(request);

  http::SigningKeys keys = AwsKeys();
  if (keys.key_id.empty()) {
    return Fail(Code::kIo, "`sigv4` needs AWS credentials, and none were found",
                "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  if (!address_.sigv4_region.empty()) keys.region = address_.sigv4_region;
  request.signature = http::SigV4{address_.sigv4_service, std::move(keys)};
  return SendWithRetries(request);
}

Result<void> RestConnection::RenewToken() {
  std::string form =
      Format("grant_type=client_credentials&client_secret={}&scope={}",
             http::PercentEncode(address_.client_secret),
             http::PercentEncode(address_.scope.empty() ? "catalog" : address_.scope));
  if (!address_.client_id.empty()) form += "&client_id=" + http::PercentEncode(address_.client_id);
  const Result<Document> grant = BodyOf(PODIUM_TRY(SendWithRetries(
      {.method = "POST",
       .url = address_.oauth2_url.empty() ? address_.url + "/v1/oauth/tokens" : address_.oauth2_url,
       .body = std::move(form)})));
  const Document token = grant ? Member(*grant, "access_token") : Document();
  if (!token.is_string() || token.get<std::string>().find_first_of("\r\n") != std::string::npos) {
    return Fail(Code::kIo,
                "cannot get an OAuth2 token: " + (grant ? "none was given" : grant.error().message),
                "check `oauth2` under `catalog`");
  }
  token_ = token.get<std::string>();
  const Document& life = Member(*grant, "expires_in");
  const double seconds = life.is_number() ? std::clamp(life.get<double>(), 0.0, 86'400.0) : 3'600;
  renew_at_ = WallClock() + static_cast<Micros>(0.8 * seconds * kSecond);
  return {};
}

Result<http::ClientReply> RestConnection::SendWithRetries(const http::ClientRequest& request) {
  for (int attempt = 1;; ++attempt) {
    Result<http::ClientReply> reply = client_.Send(request);
    if (reply && (!MayPassLater(reply->status) || attempt == kMaxAttempts)) return reply;
    if (attempt == kMaxAttempts) {
      return Fail(Code::kIo,
                  Format("cannot reach the catalog at {}: {}", address_.url, reply.error().message),
                  "check `catalog` in podium.yaml and the network, and run again");
    }
    PauseBeforeRetry(attempt);
  }
}

}  // namespace podium::catalog
