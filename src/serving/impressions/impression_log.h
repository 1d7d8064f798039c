#pragma once

#include <atomic>
#include <deque>

#include "inputs/streams/log.h"
#include "project/project.h"
#include "serving/groups/evaluator.h"
#include "serving/impressions/shared_queue.h"

namespace podium::serving {

/// Takes a server's impressions to where bronze will find them: files like the collector's, or on a
/// replica the shared store. They wait in memory for a moment, so that no request waits for either.
/// Destroying it writes what is waiting. Thread-safe.
class ImpressionLog {
 public:
  struct Options {
    std::string folder;
    std::unique_ptr<Store> shared;  ///< Null without `online`.
    bool is_replica = false;
    Clock clock;
    std::function<void(const Error&)> warn;  ///< Hears of the first failure of several in a row.
    int64_t most_waiting_bytes = 32 << 20;
  };

  /// Reaches no server and writes nothing yet.
  static Result<std::unique_ptr<ImpressionLog>> Open(const project::Settings& settings,
                                                     bool is_replica, Clock clock,
                                                     std::function<void(const Error&)> warn);

  explicit ImpressionLog(Options options);
  ~ImpressionLog();

  /// Never waits. If too much is waiting, the record is dropped and counted.
  void Add(std::string_view record);

  /// While the project has no table for them, records are ignored.
  void SetWanted(bool is_wanted) { is_wanted_ = is_wanted; }

  /// Only if the shared store is known to be this lake's does it take what replicas left there.
  void SetStoreOwned(bool is_owned) { is_store_owned_ = is_owned; }

  /// Returns once all that was added, and all that replicas left, is in sealed files.
  [[nodiscard]] Result<void> Seal();

  [[nodiscard]] int64_t written() const { return written_; }
  [[nodiscard]] int64_t dropped() const { return dropped_; }

  void AppendMetrics(std::string& out) const;

 private:
  void Work(const std::stop_token& stop);

  /// These need `writing_`.
  Result<void> WriteWaiting();
  Result<void> TakeFromReplicas();
  Result<void> WriteToFile(std::string_view lines);
  void Report(const Result<void>& outcome);

  Options options_;
  std::atomic<bool> is_wanted_ = true;
  std::atomic<bool> is_store_owned_ = false;
  std::atomic<int64_t> written_ = 0;
  std::atomic<int64_t> dropped_ = 0;

  std::mutex waiting_mutex_;
  std::deque<std::string> waiting_;  ///< Chunks of records, a line each.
  std::atomic<int64_t> waiting_bytes_ = 0;

  std::mutex writing_;
  std::deque<std::string> unwritten_;  ///< They count as waiting, but no longer grow.
  std::optional<QueueSender> sender_;
  /// Each seal ends its stream, since several servers may share the folder.
  std::optional<streams::LogWriter> file_;
  bool is_failing_ = false;
  std::jthread thread_;
};

}  // namespace podium::serving
