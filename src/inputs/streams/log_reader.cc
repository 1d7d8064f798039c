#include "inputs/streams/log_reader.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/text.h"
#include "io/storage/descriptor.h"
#include "io/storage/disk.h"

namespace podium::streams {
namespace {

namespace fs = std::filesystem;

Result<bool> IsSealed(const LogFile& file) {
  const storage::Descriptor opened(open(file.path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!opened.is_open() && errno == ENOENT) return false;
  if (!opened.is_open() || fstat(opened.get(), &status) != 0) {
    return storage::SystemError("open", file.path);
  }
  // An empty file may be about to be locked.
  if (status.st_size == 0 && WallClock() - (status.st_mtime * kSecond) < kHour) return false;
  return flock(opened.get(), LOCK_SH | LOCK_NB) == 0;
}

}  // namespace

Result<std::vector<LogFile>> ListLogFiles(const std::string& folder) {
  std::vector<LogFile> files;
  std::error_code problem;
  for (fs::directory_iterator entry(folder, problem); !problem && entry != fs::directory_iterator();
       entry.increment(problem)) {
    std::optional<LogFileName> name = LogFileName::Parse(entry->path().filename().string());
    std::error_code vanished;
    const auto bytes = static_cast<int64_t>(entry->file_size(vanished));
    if (name && !vanished) files.push_back({entry->path(), *std::move(name), bytes});
  }
  if (problem && problem != std::errc::no_such_file_or_directory) {
    return Fail(Code::kIo, Format("cannot list {}: {}", folder, problem.message()));
  }
  std::ranges::sort(files, {}, &LogFile::path);
  return files;
}

Result<std::vector<LogFile>> ListSealedLogFiles(const std::string& folder) {
  // A listing may miss a file made meanwhile, yet show a later one. A second misses none of those.
  const std::vector<LogFile> first = PODIUM_TRY(ListLogFiles(folder));
  std::vector<LogFile> second = PODIUM_TRY(ListLogFiles(folder));
  std::vector<LogFile> sealed;
  std::string growing_stream;
  for (LogFile& file : second) {
    if (first.empty() || file.path > first.back().path) break;
    if (file.name.stream == growing_stream) continue;
    if (PODIUM_TRY(IsSealed(file))) {
      sealed.push_back(std::move(file));
    } else {
      growing_stream = file.name.stream;
    }
  }
  return sealed;
}

Result<bool> LogReader::Next(Record& record) {
  while (finished_ < files_.size()) {
    if (!is_open_) PODIUM_TRY(OpenFile());
    if (records_.empty()) {
      ReadFrame();
      continue;
    }
    record = std::move(records_.back());
    records_.pop_back();
    if (record.offset < next_) continue;
    next_ = record.offset + 1;
    return true;
  }
  return false;
}

Result<void> LogReader::OpenFile() {
  const LogFile& file = files_[finished_];
  bytes_ = PODIUM_TRY(storage::ReadFile(file.path));
  rest_ = bytes_;
  if (const Result<void> header = TakeFileHeader(rest_); !header) {
    return Within("cannot read " + file.path, header.error());
  }
  acknowledged_ = TakeReceipt(rest_, file.name.stream);
  is_open_ = true;
  has_end_ = false;
  expected_ = file.name.first_offset;
  next_ = reading_.next[file.name.stream].ToOffset();
  if (next_ >= expected_) return {};
  reading_.losses.push_back(
      {Code::kCorrupt,
       Format("neither the log nor the lake has the {} of {} before offset {}",
              Counted(expected_ - next_, "record"), file.name.stream, expected_),
       "a log file was deleted, or the lake was replaced by an older one; later records are "
       "loaded"});
  next_ = expected_;
  return {};
}

void LogReader::ReadFrame() {
  const LogFile& file = files_[finished_];
  std::optional<Frame> frame = TakeFrame(rest_, file.name.stream);
  const bool is_tail = !frame;
  if (is_tail) {
    const bool has_all = expected_ >= acknowledged_;
    if (has_end_ || (has_all && IsCutShort(rest_, file.name.stream))) return FinishFile();
    frame = Frame{.skipped = std::exchange(rest_, rest_.substr(rest_.size())),
                  .first_offset = std::max(expected_ + 1, acknowledged_)};
  }
  has_end_ = frame->records.empty();
  const int64_t missing_from =
      std::exchange(expected_, frame->first_offset + std::ssize(frame->records));
  records_.assign(frame->records.rbegin(), frame->records.rend());
  if (frame->first_offset <= missing_from || missing_from < next_) return;
  records_.push_back(LogRecord(file.name.stream, missing_from, frame->skipped,
                               "these bytes of the log are damaged", {}));
  reading_.losses.push_back(
      {Code::kCorrupt,
       Format("{} is damaged, where it held {}{}", file.path,
              Counted(frame->first_offset - missing_from, "record"), is_tail ? " or more" : ""),
       "check the disk; those bytes are kept as one bronze row, and the other records are loaded"});
}

void LogReader::FinishFile() {
  if (!rest_.empty()) {
    reading_.notes.push_back(Format(
        "the log ended in a write that was cut short, and so never acknowledged; its {} were "
        "dropped",
        HumanBytes(std::ssize(rest_))));
  }
  reading_.next[files_[finished_].name.stream] = Cursor::AtOffset(std::max(next_, expected_));
  is_open_ = false;
  ++finished_;
}

/// The removal is synced, so that a power loss does not bring their records back.
Result<void> LogReader::Acknowledge() {
  const std::span<const LogFile> files = finished();
  if (files.empty()) return {};
  for (const LogFile& file : files) PODIUM_TRY(storage::Disk::Real().Remove(file.path));
  return storage::Disk::Real().Sync(fs::path(files.front().path).parent_path());
}

}  // namespace podium::streams
