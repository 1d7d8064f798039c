#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "base/result.h"
#include "inputs/streams/log_format.h"
#include "io/storage/descriptor.h"
#include "io/storage/disk.h"

namespace podium::streams {

/// Appends to the files of one log. One thread at a time.
///
/// - It starts a stream of its own and never reopens a file, so two copies of a project cannot give
///   one offset to two records.
/// - It locks a file before the first byte, and until the last. A file that has bytes and no lock
///   is sealed, whether it was closed or its writer died.
/// - After a failure it starts another stream, since some of the bytes may have reached the disk.
class LogWriter {
 public:
  /// `disk` must outlive it. A file is sealed once it has passed `file_bytes`.
  LogWriter(std::string folder, storage::Disk& disk, int64_t file_bytes);
  LogWriter(const LogWriter&) = delete;
  LogWriter& operator=(const LogWriter&) = delete;
  ~LogWriter();

  /// Durable on success. Gives the offset of the first record, in `stream`.
  [[nodiscard]] Result<int64_t> Append(std::span<const Batch> batches);

  [[nodiscard]] const std::string& stream() const { return stream_; }

  void Seal();

 private:
  void StartStream();
  Result<void> OpenFile();
  Result<void> WriteAt(int64_t position, std::string_view bytes) const;
  Result<void> WriteDurably(std::string_view bytes);
  void GiveUpFile();

  std::string folder_;
  storage::Disk& disk_;
  int64_t file_bytes_;
  Micros started_at_ = 0;
  std::string stream_;
  int64_t next_offset_ = 0;
  std::string path_;  ///< Empty between files.
  storage::Descriptor file_{-1};
  int64_t durable_bytes_ = 0;
  std::string buffer_;
};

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
