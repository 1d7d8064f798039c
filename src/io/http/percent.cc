#include "io/http/percent.h"

#include <curl/curl.h>

#include <memory>

#include "base/encoding.h"
#include "base/result.h"
#include "base/text.h"

namespace podium::http {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

std::string PercentEncode(std::string_view text, std::string_view kept) {
  const std::string bytes(text);
  const CurlText escaped(curl_easy_escape(nullptr, bytes.c_str(), static_cast<int>(bytes.size())),
                         curl_free);
  PODIUM_CHECK(escaped != nullptr);
  std::string encoded = escaped.get();
  for (const char& c : kept) encoded = ReplaceAll(encoded, "%" + ToHex({&c, 1}), {&c, 1});
  return encoded;
}

std::string PercentDecode(std::string_view text) {
  std::string encoded(text);
  if (!encoded.contains('%')) return encoded;
  int size = 0;
  const CurlText bytes(
      curl_easy_unescape(nullptr, encoded.c_str(), static_cast<int>(encoded.size()), &size),
      curl_free);
  PODIUM_CHECK(bytes != nullptr);
  return {bytes.get(), static_cast<size_t>(size)};
}

}  // namespace podium::http
