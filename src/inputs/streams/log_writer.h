#pragma once

#include <cstdint>
#include <span>
#include <string>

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
  Result<void> Write(std::string_view bytes) const;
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

}  // namespace podium::streams
