#include "inputs/streams/collector.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/encoding.h"
#include "base/json.h"
#include "base/result.h"
#include "base/text.h"
#include "inputs/streams/segment_call.h"
#include "io/http/message.h"
#include "io/http/proxy.h"

namespace podium::streams {
namespace {

/// Either alphabet, with or without padding. Nothing if it is not base64.
std::optional<std::string> DecodeBase64(std::string_view text) {
  std::string standard(text.substr(0, text.find('=')));
  std::ranges::replace(standard, '_', '/');
  // In a query, a `+` has become a space.
  std::ranges::replace_if(
      standard, [](char letter) { return letter == '-' || letter == ' '; }, '+');
  return FromBase64(standard);
}

constexpr int kMostDots = 16;

struct Tree {
  std::string text;
  std::map<std::string, Tree> children;

  [[nodiscard]] Json ToJson() const {
    if (children.empty()) return text;
    std::vector<Json::Member> members;
    members.reserve(children.size());
    for (const auto& [name, child] : children) members.emplace_back(name, child.ToJson());
    return Json::Object(members);
  }
};

/// The call in the query of Segment's tracking pixel, as JSON: `data` in base64, or names such as
/// `properties.plan`.
Result<std::string> PixelBody(const http::Request& request) {
  if (const std::optional<std::string> data = request.Query("data")) {
    if (std::optional<std::string> body = DecodeBase64(*data)) return *std::move(body);
    return Fail(Code::kBadInput, "`data` is not base64");
  }
  Tree call;
  for (const auto& [name, value] : request.QueryPairs()) {
    if (std::ranges::count(name, '.') > kMostDots) {
      return Fail(Code::kBadInput, Format("a name may have at most {} dots", kMostDots));
    }
    Tree* node = &call;
    for (const std::string& part : Split(name, ".")) node = &node->children[part];
    node->text = value;
  }
  return call.ToJson().text();
}

/// One transparent pixel, which no cache keeps.
http::Response PixelImage() {
  using namespace std::string_literals;
  return {
      .body =
          "GIF89a\1\0\1\0\x80\0\0\0\0\0\xFF\xFF\xFF!\xF9\4\1\0\0\0\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"s,
      .content_type = "image/gif",
      .headers = {{"Cache-Control", "no-store"}}};
}

using http::Request;
using http::Response;

constexpr auto kTypes =
    std::to_array<std::string_view>({"track", "identify", "page", "screen", "group", "alias"});

constexpr const char* kCallSchema =
    R"({"type":"object","properties":{"type":{"type":"string"},"event":{"type":"string"},)"
    R"("userId":{"type":["string","null"]},"anonymousId":{"type":["string","null"]},)"
    R"("messageId":{"type":"string"},"timestamp":{"type":"string","format":"date-time"},)"
    R"("sentAt":{"type":"string","format":"date-time"},"properties":{"type":"object"},)"
    R"("context":{"type":"object"},"writeKey":{"type":"string"}}})";

constexpr const char* kBatchSchema =
    R"({"type":"object","required":["batch"],"properties":{"batch":{"type":"array"},)"
    R"("sentAt":{"type":"string","format":"date-time"},"context":{"type":"object"},)"
    R"("writeKey":{"type":"string"}}})";

Response Success() { return {.body = R"({"success":true})"}; }

/// Anyone may call the collector, so the cause, which names files, goes only to the server's log.
Response NotWritten(const Error& error) {
  if (error.code == Code::kBusy) return Response::Error(429, "overloaded", error.message);
  return Response::Error(503, "not_stored",
                         "the server cannot write its log; its disk may be full");
}

std::unexpected<Response> RefuseKey(std::string_view why) {
  return std::unexpected(Response::Error(401, "invalid_write_key", why));
}

std::string KeyInHeader(const Request& request) {
  const std::string_view header = request.Header("authorization");
  const size_t space = header.find(' ');
  if (space == std::string_view::npos) return "";
  const std::string_view given = Trim(header.substr(space));
  if (!EqualsIgnoringCase(header.substr(0, space), "basic")) return std::string(given);
  const std::string user_and_password = DecodeBase64(given).value_or("");
  return user_and_password.substr(0, user_and_password.rfind(':'));
}

http::Route CollectorRoute(std::string method, std::string path, std::string summary = "",
                           std::string request_schema = "") {
  const bool is_post = method == "POST";
  return {.method = std::move(method),
          .path = std::move(path),
          .access = http::Access::kCollector,
          .summary = std::move(summary),
          .request_schema = std::move(request_schema),
          .response_schema =
              is_post ? R"({"type":"object","properties":{"success":{"const":true}}})" : ""};
}

}  // namespace

void Collector::SetKeys(std::vector<Key> keys) {
  const std::scoped_lock lock(mutex_);
  keys_ = std::move(keys);
}

std::expected<Collector::Key, Response> Collector::FindKey(std::string_view secret) const {
  if (secret.empty())
    return RefuseKey("send a write key, as `writeKey` or as Basic authentication");
  const std::scoped_lock lock(mutex_);
  for (const Key& key : keys_) {
    if (http::SecretsMatch(secret, key.secret)) return key;
  }
  return RefuseKey("no source's `write_keys` in podium.yaml has this key");
}

std::expected<void, Response> Collector::Collect(const Request& request, std::string_view body,
                                                 std::string_view type, Response (*success)(),
                                                 http::Reply& reply) const {
  thread_local SegmentCall call;
  if (const Result<void> parsed = call.Parse(body, type); !parsed) {
    return std::unexpected(Response::Error(400, "invalid_request", parsed.error().message));
  }
  const Key key = PODIUM_TRY(
      FindKey(call.write_key().empty() ? KeyInHeader(request) : std::string(call.write_key())));
  if (key.secret == kDevelopmentKey && !request.is_trusted) {
    return RefuseKey(
        "the key `dev` works only beside the server's token, or under `serve --open` with no "
        "proxy; give the source a write key of its own");
  }
  const std::string client = http::ClientAddress(request);
  Result<Batch> batch = call.ToBatch({now_.value_or(WallClock()), key.correct_clock, client});
  if (!batch) return std::unexpected(Response::Error(413, "too_large", batch.error().message));
  key.log->Append(*std::move(batch),
                  [success, answer = std::move(reply)](const Result<void>& written) mutable {
                    answer(written ? success() : NotWritten(written.error()));
                  });
  return {};
}

/// A page must not show a broken image for a mistake in its link, so the reason goes in a header.
void Collector::CollectPixel(const Request& request, std::string_view type,
                             http::Reply reply) const {
  if (request.method == "HEAD") return reply(PixelImage());
  const Result<std::string> body = PixelBody(request);
  const std::expected<void, Response> taken =
      body ? Collect(request, *body, type, PixelImage, reply)
           : std::unexpected(Response::Error(400, "invalid_request", body.error().message));
  if (taken) return;
  Response image = PixelImage();
  image.headers.emplace_back("Podium-Error", taken.error().body);
  reply(std::move(image));
}

/// Without `apiHost`, an SDK that has read these settings would send its events to Segment.
Response Collector::Settings(const Request& request) const {
  const std::string_view secret = request.Parameter("key");
  if (auto key = FindKey(secret); !key) return std::move(key).error();
  const http::PublicAddress address = http::PublicAddressOf(request);
  const Json destination = Json::Object({{"apiKey", secret},
                                         {"apiHost", address.host + "/v1"},
                                         {"protocol", address.is_https ? "https" : "http"}});
  return {.body = Json::Object({{"integrations", Json::Object({{"Segment.io", destination}})},
                                {"plan", Json::Raw("{}")},
                                {"metrics", Json::Object({{"sampleRate", 0}})}})
                      .text()};
}

void Collector::AddRoutes(http::Routes& routes) const {
  const auto collect = [this](std::string_view type) {
    return [this, type](const Request& request, http::Reply reply) {
      const auto taken = Collect(request, request.body, type, Success, reply);
      if (!taken) reply(taken.error());
    };
  };
  routes.AddDeferring(CollectorRoute("POST", "/v1/batch", "Collect a batch of calls", kBatchSchema),
                      collect(""));
  routes.AddDeferring(CollectorRoute("POST", "/v1/b"), collect(""));
  routes.AddDeferring(CollectorRoute("POST", "/v1/import"), collect(""));
  for (const std::string_view type : kTypes) {
    routes.AddDeferring(CollectorRoute("POST", Format("/v1/{}", type),
                                       Format("Collect one `{}` call", type), kCallSchema),
                        collect(type));
    routes.AddDeferring(CollectorRoute("POST", Format("/v1/{}", type.front())), collect(type));
    routes.AddDeferring(CollectorRoute("GET", Format("/v1/pixel/{}", type),
                                       Format("Collect one `{}` call from the query", type)),
                        [this, type](const Request& request, http::Reply reply) {
                          CollectPixel(request, type, std::move(reply));
                        });
  }
  routes.Add(CollectorRoute("GET", "/v1/projects/{key}/settings", "Settings for Segment's SDKs"),
             [this](const Request& request) { return Settings(request); });
  // The browser SDK reports its own metrics here. They are not events.
  routes.Add(CollectorRoute("POST", "/v1/m"), [](const Request&) { return Success(); });
}

}  // namespace podium::streams
