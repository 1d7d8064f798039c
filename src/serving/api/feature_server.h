#pragma once

#include "io/http/routes.h"
#include "serving/sync/publisher.h"
#include "serving/sync/shared_models.h"

namespace podium::serving {

class ImpressionLog;

/// A server's online store, with the hot path that feeds it and the routes that read it.
/// Thread-safe. Open it on a thread of normal priority, which its own threads inherit.
class FeatureServer {
 public:
  struct Options {
    operations::Where where;
    Clock clock;
    /// It then keeps itself up to date: from a shared store alone, or else by reading the lake.
    bool read_only = false;
    std::function<void(const Error&)> warn;   ///< Hears of each new failure of its own upkeep.
    std::function<uint64_t()> project_stamp;  ///< Changes when the project's files do.
  };

  /// Reads no table and reaches no server yet.
  static Result<std::unique_ptr<FeatureServer>> Open(Options options);

  FeatureServer(Options options, project::Project project, std::unique_ptr<Store> store,
                std::unique_ptr<sql::Engine> engine);

  /// This outlives the HTTP server that answers them, as does `impressions`, which may be null.
  void AddRoutes(http::Routes& routes, ImpressionLog* impressions);

  /// Ends the slow requests, whose replies must not outlast that server.
  void Stop() { queues_.Stop(); }

  /// Hands a bronze table's records to the hot path, in order. Never waits.
  void Accept(const lake::TableName& source, std::vector<Arrival> arrivals) {
    publisher_.writer().Accept(source, std::move(arrivals));
  }

  /// Catches up with the lake, after a cycle or a writing command. The feature groups among
  /// `unpublished` are served at their last good version, without hot events, until a call names
  /// others. After a failure, what was being served still is. A `current` session, which must have
  /// seen the lake's last commit, spares it opening one.
  [[nodiscard]] Result<void> Sync(std::optional<std::set<lake::TableName>> unpublished = {},
                                  operations::Session* current = nullptr);

  /// Null until the first sync.
  [[nodiscard]] std::shared_ptr<const Directory> directory();

  void AppendMetrics(std::string& out);

 private:
  void Serve(std::shared_ptr<const Directory> next);
  Result<void> FollowSharedStore();
  Result<void> Maintain();
  void MaintainUntil(const std::stop_token& stop);

  Options options_;
  project::Project project_;
  std::optional<uint64_t> project_stamp_;
  bool is_shared_ = !project_.settings.online.empty();
  std::unique_ptr<Store> store_;
  Sandbox sandbox_;
  std::atomic<bool> is_healthy_ = true;
  std::atomic<bool> has_tried_sync_ = false;
  std::mutex sync_mutex_;
  Publisher publisher_;
  ModelReceiver models_;  ///< Of a replica that follows a shared store.
  std::set<lake::TableName> unpublished_;
  std::mutex directory_mutex_;
  std::shared_ptr<const Directory> directory_;
  WorkQueues queues_;
  std::jthread upkeep_;
};

}  // namespace podium::serving
