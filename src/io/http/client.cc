#include "io/http/client.h"

#include <curl/curl.h>

#include <cstdlib>

#include "base/text.h"

namespace podium::http {
namespace {

constexpr long kConnectSeconds = 10;
constexpr size_t kMaxReplyBytes = size_t{256} << 20;

size_t Collect(char* bytes, size_t size, size_t count, void* target) {
  auto& body = *static_cast<std::string*>(target);
  body.append(bytes, size * count);
  return body.size() <= kMaxReplyBytes ? size * count : 0;
}

}  // namespace

Client::Client() : curl_(curl_easy_init(), curl_easy_cleanup) {}

Result<ClientReply> Client::Send(const ClientRequest& request) {
  CURL* curl = curl_.get();
  curl_easy_reset(curl);
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl_slist_free_all);
  const auto add_header = [&](const std::string& header) {
    headers.reset(curl_slist_append(headers.release(), header.c_str()));
  };
  for (const std::string& header : request.headers) add_header(header);
  ClientReply reply;
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method == "POST") curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.c_str());
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "podium");
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, request.timeout_seconds);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Collect);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply.body);
  if (const char* authorities = std::getenv("SSL_CERT_FILE")) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
  }
  if (request.signature) {
    const auto& [service, keys] = *request.signature;
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4,
                     Format("aws:amz:{}:{}", keys.region, service).c_str());
    curl_easy_setopt(curl, CURLOPT_USERNAME, keys.key_id.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, keys.secret.c_str());
    if (!keys.session_token.empty()) add_header("X-Amz-Security-Token: " + keys.session_token);
  }
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  if (const CURLcode code = curl_easy_perform(curl); code != CURLE_OK) {
    return Fail(Code::kIo, curl_easy_strerror(code));
  }
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
  return reply;
}

Registry<SigningKeys (*)()>& KeyProviders() {
  static Registry<SigningKeys (*)()> providers;
  return providers;
}

}  // namespace podium::http
