#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "inputs/streams/log.h"
#include "io/http/routes.h"

namespace podium::streams {

/// Segment's tracking API. It acknowledges a call once that is durable in its log. Thread-safe.
class Collector {
 public:
  struct Key {
    std::string secret;
    Log* log = nullptr;  ///< It must last as long as requests come.
    bool correct_clock = false;
  };

  /// Everyone knows this key, so only a request that `is_trusted` may write with it.
  static constexpr std::string_view kDevelopmentKey = "dev";

  /// `now` freezes the clock.
  explicit Collector(std::optional<Micros> now) : now_(now) {}

  /// Replaces them all.
  void SetKeys(std::vector<Key> keys);

  /// The routes refer to this collector.
  void AddRoutes(http::Routes& routes) const;

 private:
  [[nodiscard]] std::expected<Key, http::Response> FindKey(std::string_view secret) const;
  /// Gives a refusal, or else takes `reply`, and calls it once the log has answered.
  std::expected<void, http::Response> Collect(const http::Request& request, std::string_view body,
                                              std::string_view type, http::Response (*success)(),
                                              http::Reply& reply) const;
  void CollectPixel(const http::Request& request, std::string_view type, http::Reply reply) const;
  [[nodiscard]] http::Response Settings(const http::Request& request) const;

  std::optional<Micros> now_;
  mutable std::mutex mutex_;
  std::vector<Key> keys_;
};

}  // namespace podium::streams
