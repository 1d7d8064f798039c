#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/result.h"
#include "inputs/streams/log_writer.h"
#include "io/storage/disk.h"

namespace podium::streams {

struct LogLimits {
  int64_t file_bytes = 32 << 20;
  int64_t waiting_bytes = 32 << 20;  ///< Of records that are not yet being written.
};

/// A write-ahead log with group commit: all that comes during one sync shares the next.
/// Thread-safe.
class Log {
 public:
  using Done = std::move_only_function<void(const Result<void>&)>;

  /// `listener` hears of records once they are durable, and before their `Done`.
  Log(std::string folder, Listener listener, const LogLimits& limits = {},
      storage::Disk& disk = storage::Disk::Real());

  /// `done` is called once, usually on the log's thread: with success if the batch is durable, and
  /// with kBusy if too much is waiting. Destroying the log writes what is waiting.
  void Append(Batch batch, Done done);

  /// Returns once every record acknowledged so far is in a sealed file, for `LogReader`.
  void Seal();

  /// Why a write has failed, if one has since the last call.
  [[nodiscard]] std::optional<Error> TakeFailure();

 private:
  void Work(const std::stop_token& stop);
  void Commit(const std::vector<Batch>& batches, std::vector<Done>& callers);

  Listener listener_;
  LogLimits limits_;
  LogWriter writer_;

  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::condition_variable sealed_;
  std::vector<Batch> batches_;
  std::vector<Done> callers_;
  int64_t waiting_bytes_ = 0;
  int64_t seals_wanted_ = 0;
  int64_t seals_done_ = 0;
  std::optional<Error> failure_;
  std::jthread thread_;
};

}  // namespace podium::streams
