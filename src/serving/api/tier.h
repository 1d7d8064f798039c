#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/http/routes.h"
#include "operations/run/session.h"
#include "serving/hot/arrival.h"

namespace podium::serving {

/// A server's online store, with the hot path that feeds it and the routes that read it.
/// Thread-safe. Open it on a thread of normal priority, which its own threads inherit.
class Tier {
 public:
  struct Options {
    std::optional<Micros> now;  ///< Freezes the clock.
    /// It then keeps itself up to date: from Redis alone, or else by reading the lake.
    bool read_only = false;
    /// Hears of each new failure of the tier's own upkeep.
    std::function<void(const Error&)> warn;
    /// Changes when the project's files do.
    std::function<uint64_t()> project_stamp;
  };

  /// Reads no table and reaches no server yet.
  static Result<std::unique_ptr<Tier>> Open(const operations::Where& where, Options options);
  ~Tier();

  /// The tier outlives the server that answers them.
  void AddRoutes(http::Routes& routes);

  /// Ends the slow requests, whose replies must not outlast that server.
  void Stop();

  /// Hands a bronze table's records to the hot path, in order. Never waits.
  void Accept(const lake::TableName& source, std::vector<Arrival> arrivals);

  /// Catches up with the lake, after a cycle or a writing command. The feature groups among
  /// `unpublished` are served at their last good version, without hot events, until the next call.
  /// After a failure, what was being served still is.
  [[nodiscard]] Result<void> Sync(const std::set<lake::TableName>& unpublished);

  /// From the first sync on.
  [[nodiscard]] bool IsWarm() const;

  void AppendMetrics(std::string& out) const;

 private:
  class State;
  explicit Tier(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// Brings Redis up to the lake after a writing command, unless a server does that, or the store is
/// the embedded one.
Result<void> SyncSharedStore(const operations::Where& where, std::optional<Micros> now);

}  // namespace podium::serving
