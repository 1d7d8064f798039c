#include "app/console/demo.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <thread>

#include "app/init/shop_event.h"
#include "base/json.h"
#include "base/text.h"
#include "inputs/streams/collector.h"

namespace podium::console {
namespace {

using project::TableName;

constexpr Micros kStep = kSecond / 5;
constexpr std::string_view kDevelopmentKey = streams::Collector::kDevelopmentKey;

http::Response Collect(const http::Routes& routes, std::string body) {
  http::Request request{
      .method = "POST", .path = "/v1/batch", .body = std::move(body), .is_trusted = true};
  const http::Routes::Entry* entry = routes.Match(request.method, request.path, request.parameters);
  PODIUM_CHECK(entry != nullptr && entry->deferring_handler);
  std::promise<http::Response> promise;
  std::future<http::Response> response = promise.get_future();
  entry->deferring_handler(request, [answered = std::move(promise)](http::Response reply) mutable {
    answered.set_value(std::move(reply));
  });
  return response.get();
}

}  // namespace

Result<std::string> DemoKey(const project::Project& project, bool is_scratch) {
  const project::BronzeSpec* events =
      project.FindBronze(TableName::Of(TableRole::kBronze, "events"));
  const project::Settings& settings = project.settings;
  const bool is_shop = events != nullptr && events->http &&
                       project.FindSilver(TableName::Of(TableRole::kSilver, "events")) != nullptr &&
                       project.FindSilver(TableName::Of(TableRole::kSilver, "items")) != nullptr;
  const bool is_local =
      settings.lake.starts_with('/') && settings.catalog.url.empty() && settings.online.empty();
  if (!is_shop || !is_local ||
      (!is_scratch && !std::ranges::contains(events->http->write_keys, kDevelopmentKey))) {
    return Fail(Code::kUsage,
                "--demo adds made-up events, so it takes only the sample shop, with a local lake "
                "and the write key `dev`",
                "run it in a folder with no podium.yaml, and it makes a shop of its own");
  }
  return is_scratch ? events->http->write_keys.front() : std::string(kDevelopmentKey);
}

void SendDemoTraffic(const http::Routes& routes, const std::string& key, std::optional<Micros> now,
                     const std::function<void(const std::string&)>& warn,
                     const std::stop_token& stop) {
  init::ShopTraffic traffic(WallClock());
  std::string last_refusal;
  while (!stop.stop_requested()) {
    const Json batch = Json::List(traffic.Next(now.value_or(WallClock()), kStep), Json::Raw);
    const http::Response response =
        Collect(routes, Json::Object({{"batch", batch}, {"writeKey", key}}).text());
    if (response.status != 200 && std::exchange(last_refusal, response.body) != response.body) {
      warn("the collector refuses the demo's events: " + response.body);
    }
    std::this_thread::sleep_for(std::chrono::microseconds(kStep - (WallClock() % kStep)));
  }
}

}  // namespace podium::console
