#include "tables/catalog/rest_client/transport.h"

#include <curl/curl.h>

#include <cstdlib>

#include "base/text.h"
#include "tables/iceberg/compression.h"

namespace podium::catalog {
namespace {

constexpr long kConnectSeconds = 10;
constexpr long kRequestSeconds = 60;

size_t Collect(char* bytes, size_t size, size_t count, void* target) {
  auto& body = *static_cast<std::string*>(target);
  body.append(bytes, size * count);
  return body.size() <= iceberg::kMaxDecompressedBytes ? size * count : 0;
}

}  // namespace

Transport::Transport() : curl_(curl_easy_init(), curl_easy_cleanup) {}

Result<HttpReply> Transport::Send(const HttpRequest& request) {
  CURL* curl = curl_.get();
  curl_easy_reset(curl);
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl_slist_free_all);
  for (const std::string& header : request.headers) {
    headers.reset(curl_slist_append(headers.release(), header.c_str()));
  }
  HttpReply reply;
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method == "POST") curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "podium");
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, kRequestSeconds);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Collect);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply.body);
  if (const char* authorities = std::getenv("SSL_CERT_FILE")) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
  }
  if (!request.sigv4_scope.empty()) {
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, ("aws:amz:" + request.sigv4_scope).c_str());
    curl_easy_setopt(curl, CURLOPT_USERNAME, request.key_id.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, request.secret.c_str());
  }
  if (const CURLcode code = curl_easy_perform(curl); code != CURLE_OK) {
    return Fail(Code::kIo, curl_easy_strerror(code));
  }
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
  return reply;
}

std::string PercentEncode(std::string_view text) {
  const std::string bytes(text);
  const std::unique_ptr<char, void (*)(void*)> encoded(
      curl_easy_escape(nullptr, bytes.c_str(), static_cast<int>(bytes.size())), curl_free);
  return encoded.get();
}

}  // namespace podium::catalog
