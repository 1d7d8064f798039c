#pragma once

// The routes that read the online store.

#include <functional>
#include <memory>
#include <ranges>
#include <variant>

#include "io/http/routes.h"
#include "serving/ranking/directory.h"

namespace podium::serving {

class ImpressionLog;

/// The most entities or candidates in one request.
inline constexpr size_t kMostIds = 10'000;

/// What the routes answer from. Thread-safe.
struct Api {
  /// Null until the store is warm.
  std::function<std::shared_ptr<const Directory>()> directory;
  Clock clock;
  WorkQueues& queues;
  ImpressionLog* impressions = nullptr;  ///< Null if nothing is logged.
};

void AddFeatureRoute(http::Routes& routes, const Api& api);
void AddFeastRoute(http::Routes& routes, const Api& api);
void AddRankRoute(http::Routes& routes, const Api& api);

/// A response, or the name of the queue in which it must be made.
using ResponseOrQueue = std::variant<http::Response, std::string>;

using Answerer =
    std::function<ResponseOrQueue(const Directory&, const http::Request&, Clock, bool may_be_slow)>;

/// Adds a route whose slow requests leave the threads that answer lookups. `answer` is called there
/// first, and if it names a queue, again in that queue with `may_be_slow`, where it must respond.
void AddQueuedRoute(http::Routes& routes, const Api& api, http::Route route,
                    const Answerer& answer);

/// "message; hint".
std::string Describe(const Error& error);

/// A 503, since the store, or what it should hold, is not there now.
http::Response Unavailable(const Error& cause);
http::Response NotWarm();

/// "there is no KIND `name`; …", with the nearest or all of the names in `known`.
std::string NoSuchAmong(std::string_view kind, std::string_view name,
                        const std::vector<std::string>& known);

template <typename Map>
std::string NoSuch(std::string_view kind, std::string_view name, const Map& known) {
  return NoSuchAmong(kind, name, known | std::views::keys | std::ranges::to<std::vector>());
}

}  // namespace podium::serving
