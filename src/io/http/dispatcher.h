#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "io/http/metrics.h"
#include "io/http/routes.h"
#include "io/http/server.h"

namespace podium::http {

/// One request on its way through the server.
struct Exchange {
  Request request;
  const Routes::Entry* entry = nullptr;
  bool is_for_collector = false;
  size_t held_bytes = 0;
  Micros started_at = 0;
};

/// What a server does with requests, apart from moving their bytes. Thread-safe.
class Dispatcher {
 public:
  Dispatcher(Routes routes, Guard guard, const Limits& limits);

  /// Once the headers are in: finds the route, or gives the answer that needs no body.
  [[nodiscard]] std::optional<Response> Admit(Exchange& exchange, uint64_t declared_length) const;

  /// Counts the body so far against the limits, and gives the refusal if it passes one.
  [[nodiscard]] std::optional<Response> Hold(Exchange& exchange);
  void Release(Exchange& exchange);

  /// Once the body is in: gives the response, or else `defer`'s reply will get it.
  [[nodiscard]] std::optional<Response> Answer(Exchange& exchange,
                                               const std::function<Reply()>& defer);

  /// Adds the headers that depend on the route, and counts the response.
  void Conclude(const Exchange& exchange, Response& response);

  /// Waits for the slow requests that are running, and drops the rest.
  void StopWorkers() { workers_.clear(); }

  void AppendMetrics(std::string& out) const;
  [[nodiscard]] const Limits& limits() const { return limits_; }

 private:
  struct RouteStats {
    Histogram latency;
    std::array<std::atomic<int64_t>, 600> by_status{};
  };

  [[nodiscard]] Response AnswerUnmatched(Exchange& exchange) const;
  [[nodiscard]] std::optional<Response> Unpack(Exchange& exchange);
  [[nodiscard]] Pairs LabelsOf(size_t route_index) const;
  void Work(const std::stop_token& stop);

  Routes routes_;
  Guard guard_;
  Limits limits_;
  std::vector<RouteStats> stats_;  ///< One per route, then one for the rest.
  std::atomic<size_t> held_bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<std::pair<const Exchange*, Reply>> slow_requests_;
  std::vector<std::jthread> workers_;
};

}  // namespace podium::http
