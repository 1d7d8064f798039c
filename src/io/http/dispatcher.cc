#include "io/http/dispatcher.h"

#include <algorithm>

#include "base/decompress.h"
#include "base/text.h"

namespace podium::http {
namespace {

constexpr int kWorkers = 4;

/// Bodies up to this size are never refused for lack of room, so uploads cannot crowd out lookups.
constexpr size_t kSmallBody = 16 << 10;

Response TooLarge(const Route& route) {
  return Response::Error(413, "too_large",
                         Format("the body may hold at most {} bytes, unpacked; send less at a time",
                                WithThousands(static_cast<int64_t>(route.most_body_bytes))));
}

Response Overloaded() {
  return Response::Error(503, "overloaded", "the server has too much to do; try again shortly");
}

/// A library that throws on one request must not end the server.
Response Call(const Handler& handler, const Request& request) {
  try {
    return handler(request);
  } catch (const std::exception& problem) {
    return Response::Error(500, "internal", problem.what());
  }
}

Response Preflight(const Request& request, const std::string& methods) {
  return {.status = 204,
          .headers = {{"Access-Control-Allow-Methods", methods},
                      {"Access-Control-Allow-Headers",
                       std::string(request.Header("access-control-request-headers"))},
                      {"Access-Control-Max-Age", "86400"}}};
}

}  // namespace

Dispatcher::Dispatcher(Routes routes, Guard guard, const Limits& limits)
    : routes_(std::move(routes)),
      guard_(std::move(guard)),
      limits_(limits),
      stats_(routes_.entries().size() + 1) {
  workers_.reserve(kWorkers);
  for (int i = 0; i < kWorkers; ++i) {
    workers_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
  }
}

std::optional<Response> Dispatcher::Admit(Exchange& exchange, uint64_t declared_length) const {
  Request& request = exchange.request;
  exchange.entry = routes_.Match(request.method, request.path, request.parameters);
  if (exchange.entry == nullptr) return AnswerUnmatched(exchange);
  const Route& route = exchange.entry->route;
  exchange.is_for_collector = route.access == Access::kCollector;
  request.is_trusted = exchange.is_for_collector && guard_.Trusts(request);
  if (std::optional<Response> refusal = guard_.Check(request, route.access)) return refusal;
  if (declared_length > route.most_body_bytes) return TooLarge(route);
  return {};
}

Response Dispatcher::AnswerUnmatched(Exchange& exchange) const {
  const Request& request = exchange.request;
  std::vector<std::string> methods;
  Access access = Access::kToken;
  for (const Routes::Entry* entry : routes_.At(request.path)) {
    methods.push_back(entry->route.method);
    access = entry->route.access;
  }
  exchange.is_for_collector = access == Access::kCollector;
  if (std::optional<Response> refusal = guard_.Check(request, access)) return *std::move(refusal);
  if (methods.empty()) {
    return Response::Error(404, "not_found", "there is no such route; /openapi.json lists them");
  }
  const std::string allowed = Join(methods, ", ");
  if (exchange.is_for_collector && request.method == "OPTIONS") return Preflight(request, allowed);
  Response refusal = Response::Error(405, "wrong_method", "this route takes " + allowed);
  refusal.headers.emplace_back("Allow", allowed);
  return refusal;
}

std::optional<Response> Dispatcher::Hold(Exchange& exchange) {
  const size_t size = exchange.request.body.size();
  if (size > exchange.entry->route.most_body_bytes) return TooLarge(exchange.entry->route);
  if (size <= std::max(kSmallBody, exchange.held_bytes)) return {};
  const size_t more = size - std::exchange(exchange.held_bytes, size);
  if (held_bytes_.fetch_add(more) + more > limits_.held_bytes) return Overloaded();
  return {};
}

void Dispatcher::Release(Exchange& exchange) {
  if (exchange.held_bytes > 0) held_bytes_ -= std::exchange(exchange.held_bytes, 0);
}

std::optional<Response> Dispatcher::Unpack(Exchange& exchange) {
  Request& request = exchange.request;
  const std::string encoding = ToLower(request.Header("content-encoding"));
  if (encoding.empty() || encoding == "identity" || request.body.empty()) return {};
  if (encoding != "gzip" && encoding != "x-gzip" && encoding != "deflate") {
    return Response::Error(415, "unknown_encoding", "send the body plain, or as gzip");
  }
  const Route& route = exchange.entry->route;
  std::string bytes;
  const Result<void> unpacked =
      Decompress(Codec::kGzipOrZlib, request.body, route.most_body_bytes, bytes);
  if (!unpacked && unpacked.error().code == Code::kUnsupported) return TooLarge(route);
  if (!unpacked) {
    return Response::Error(400, "bad_gzip",
                           "the body is not whole gzip, as Content-Encoding says it is");
  }
  request.body = std::move(bytes);
  return Hold(exchange);
}

std::optional<Response> Dispatcher::Answer(Exchange& exchange,
                                           const std::function<Reply()>& defer) {
  exchange.started_at = SteadyClock();
  if (std::optional<Response> refusal = Unpack(exchange)) return refusal;
  const Routes::Entry& entry = *exchange.entry;
  if (entry.deferring_handler) {
    entry.deferring_handler(exchange.request, defer());
    return {};
  }
  if (!entry.is_slow) return Call(entry.handler, exchange.request);
  const std::scoped_lock lock(mutex_);
  if (slow_requests_.size() >= limits_.slow_requests) return Overloaded();
  slow_requests_.emplace_back(&exchange, defer());
  has_work_.notify_one();
  return {};
}

void Dispatcher::Work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_work_.wait(lock, stop, [&] { return !slow_requests_.empty(); })) {
    auto [exchange, reply] = std::move(slow_requests_.front());
    slow_requests_.pop_front();
    if (stop.stop_requested()) continue;
    lock.unlock();
    reply(Call(exchange->entry->handler, exchange->request));
    lock.lock();
  }
}

void Dispatcher::Conclude(const Exchange& exchange, Response& response) {
  if (exchange.is_for_collector) {
    response.headers.emplace_back("Access-Control-Allow-Origin", "*");
    response.headers.emplace_back("Access-Control-Expose-Headers", "Retry-After");
  }
  RouteStats& stats =
      exchange.entry == nullptr ? stats_.back() : stats_[exchange.entry - routes_.entries().data()];
  stats.by_status.at(response.status).fetch_add(1, std::memory_order_relaxed);
  if (exchange.started_at != 0) stats.latency.Add(SteadyClock() - exchange.started_at);
}

Pairs Dispatcher::LabelsOf(size_t route_index) const {
  if (route_index == routes_.entries().size()) return {{"method", "other"}, {"route", "other"}};
  const Route& route = routes_.entries()[route_index].route;
  return {{"method", route.method}, {"route", ReplaceAll(route.path, "...}", "}")}};
}

void Dispatcher::AppendMetrics(std::string& out) const {
  constexpr std::string_view kRequests = "podium_http_requests_total";
  constexpr std::string_view kLatency = "podium_http_request_duration_seconds";
  AppendMetric(out, kRequests, "counter", "Responses, by route and status.");
  for (size_t i = 0; i < stats_.size(); ++i) {
    for (size_t status = 0; status < stats_[i].by_status.size(); ++status) {
      const int64_t count = stats_[i].by_status[status];
      if (count == 0) continue;
      Pairs labels = LabelsOf(i);
      labels.emplace_back("status", std::to_string(status));
      AppendSample(out, kRequests, labels, static_cast<double>(count));
    }
  }
  AppendMetric(out, kLatency, "histogram", "From a request's last byte to its response's first.");
  for (size_t i = 0; i < stats_.size(); ++i) {
    stats_[i].latency.AppendSamples(out, kLatency, LabelsOf(i));
  }
}

}  // namespace podium::http
