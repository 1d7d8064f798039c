#include "backends/redis/address.h"

#include "base/text.h"
#include "io/http/message.h"
#include "io/http/percent.h"
#include "project/yaml/fields.h"

namespace podium::redis {
namespace {

std::unexpected<Error> Malformed(std::string_view problem) {
  return Fail(Code::kInvalidProject, Format("podium.yaml: the URL in `online` {}", problem),
              "write it like `redis://:PASSWORD@host:6379/0?prefix=shop`, with %40 for an `@`");
}

/// Takes what follows the first `separator` off `text`.
std::string_view TakeAfter(std::string_view& text, char separator) {
  const size_t at = text.find(separator);
  const std::string_view after = at == std::string_view::npos ? "" : text.substr(at + 1);
  text = text.substr(0, at);
  return after;
}

Result<void> ReadOptions(std::string_view query, Address& address) {
  for (const auto& [name, value] : http::Request{.query{query}}.QueryPairs()) {
    if (name == "prefix" && !value.empty()) {
      address.prefix = value;
    } else if (name == "ca_file") {
      address.ca_file = value;
    } else if (name == "restarts" && value == "trusted") {
      address.trusts_restarts = true;
    } else if (const auto millis = project::ParseCount(value, 60'000);
               name == "timeout_ms" && millis > 0) {
      address.read_timeout = *millis * (kSecond / 1000);
    } else {
      return Malformed(
          "takes only `prefix`, `timeout_ms` (1 to 60000), `ca_file` and `restarts=trusted`");
    }
  }
  return {};
}

}  // namespace

Result<Address> ParseAddress(std::string_view url) {
  Address address{.uses_tls = url.starts_with("rediss://")};
  if (!address.uses_tls && !url.starts_with("redis://")) return Malformed("is not Redis's");
  url.remove_prefix(url.find("//") + 2);
  if (const size_t at = url.rfind('@'); at != std::string_view::npos) {
    std::string_view user = url.substr(0, at);
    address.password =
        http::PercentDecode(user.contains(':') ? TakeAfter(user, ':') : std::exchange(user, {}));
    address.user = http::PercentDecode(user);
    url.remove_prefix(at + 1);
  }
  PODIUM_TRY(ReadOptions(TakeAfter(url, '?'), address));
  if (const std::string_view database = TakeAfter(url, '/'); !database.empty()) {
    if (!project::ParseCount(database, INT32_MAX))
      return Malformed("has no number as its database");
    address.database = database;
  }
  if (const size_t colon = url.rfind(':'); colon != std::string_view::npos && !url.ends_with(']')) {
    address.port = static_cast<int>(project::ParseCount(url.substr(colon + 1), 65535).value_or(0));
    if (address.port == 0) return Malformed("has no port after its `:`");
    url = url.substr(0, colon);
  }
  address.host = url.starts_with('[') ? url.substr(1, url.size() - 2) : url;
  if (address.host.empty()) return Malformed("has no host");
  return address;
}

}  // namespace podium::redis
