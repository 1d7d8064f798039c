#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "inputs/streams/log_format.h"
#include "inputs/streams/record.h"

namespace podium::streams {

struct LogFile {
  std::string path;
  LogFileName name;
  int64_t bytes = 0;
};

/// Oldest first. A folder that does not exist has none.
Result<std::vector<LogFile>> ListLogFiles(const std::string& folder);

/// Those that no one is writing, which hold each stream's records up to some offset.
Result<std::vector<LogFile>> ListSealedLogFiles(const std::string& folder);

/// Reads sealed files. Damaged bytes, and what is left of acknowledged records that were cut
/// off, come as one record with a `problem`. A torn tail, which was never acknowledged, is dropped.
class LogReader : public Reader {
 public:
  /// Both must outlive it.
  LogReader(std::span<const LogFile> files, Reading& reading) : files_(files), reading_(reading) {}

  [[nodiscard]] Result<bool> Next(Record& record) override;

  /// Removes the finished files.
  [[nodiscard]] Result<void> Acknowledge() override;

  /// The files that it has read to their end.
  [[nodiscard]] std::span<const LogFile> finished() const { return files_.first(finished_); }

 private:
  Result<void> OpenFile();
  void ReadFrame();
  void FinishFile();

  std::span<const LogFile> files_;
  Reading& reading_;
  size_t finished_ = 0;
  bool is_open_ = false;
  bool has_end_ = false;  ///< The last frame marks the end of its file.
  std::string bytes_;
  std::string_view rest_;
  int64_t expected_ = 0;         ///< The offset that the next frame should have.
  int64_t acknowledged_ = 0;     ///< By the file's receipt.
  int64_t next_ = 0;             ///< The stream's position.
  std::vector<Record> records_;  ///< Of the current frame, last first.
};

}  // namespace podium::streams
