#include "io/http/message.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <boost/beast/http/status.hpp>

#include "base/json.h"
#include "base/text.h"
#include "io/http/percent.h"

namespace podium::http {
namespace {

std::string_view ValueIn(const Pairs& pairs, std::string_view name) {
  for (const auto& [key, value] : pairs) {
    if (key == name) return value;
  }
  return {};
}

std::array<unsigned char, SHA256_DIGEST_LENGTH> Digest(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return digest;
}

void AppendHeader(std::string& out, std::string_view name, std::string_view value) {
  out += name;
  out += ": ";
  for (const char letter : value) out += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  out += "\r\n";
}

}  // namespace

std::string_view Request::Header(std::string_view lower_case_name) const {
  return ValueIn(headers, lower_case_name);
}

std::string_view Request::Parameter(std::string_view name) const {
  return ValueIn(parameters, name);
}

Pairs Request::QueryPairs() const {
  Pairs pairs;
  for (std::string& part : Split(query, "&")) {
    if (part.empty()) continue;
    std::ranges::replace(part, '+', ' ');
    const size_t equals = part.find('=');
    pairs.emplace_back(PercentDecode(part.substr(0, equals)),
                       equals == std::string::npos ? "" : PercentDecode(part.substr(equals + 1)));
  }
  return pairs;
}

std::optional<std::string> Request::Query(std::string_view name) const {
  for (auto& [key, value] : QueryPairs()) {
    if (key == name) return std::move(value);
  }
  return {};
}

Response Response::Error(int status, std::string_view code, std::string_view message) {
  Response response{
      .status = status,
      .body = Json::Object({{"success", false}, {"code", code}, {"message", message}}).text()};
  if (status == 429 || status == 503) response.headers.emplace_back("Retry-After", "1");
  return response;
}

std::string FormatHead(const Response& response, bool keep_alive) {
  const std::string_view reason =
      boost::beast::http::obsolete_reason(boost::beast::http::int_to_status(response.status));
  std::string head = Format("HTTP/1.1 {} {}\r\n", response.status, reason);
  head.reserve(256);
  if (response.status != 204 && response.status != 304) {
    AppendHeader(head, "Content-Type", response.content_type);
    AppendHeader(head, "Content-Length", std::to_string(response.body.size()));
  }
  AppendHeader(head, "Connection", keep_alive ? "keep-alive" : "close");
  AppendHeader(head, "X-Content-Type-Options", "nosniff");
  for (const auto& [name, value] : response.headers) AppendHeader(head, name, value);
  head += "\r\n";
  return head;
}

bool SecretsMatch(std::string_view left, std::string_view right) {
  return CRYPTO_memcmp(Digest(left).data(), Digest(right).data(), SHA256_DIGEST_LENGTH) == 0;
}

}  // namespace podium::http
