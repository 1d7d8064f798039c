#include "inputs/streams/log.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <charconv>

#include "base/random.h"
#include "base/text.h"
#include "inputs/streams/log_reader.h"
#include "io/storage/local_store.h"

namespace podium::streams {

Log::Log(std::string folder, Listener listener, const LogLimits& limits, storage::Disk& disk)
    : listener_(std::move(listener)),
      limits_(limits),
      writer_(std::move(folder), disk, limits.file_bytes),
      thread_([this](const std::stop_token& stop) { Work(stop); }) {}

void Log::Append(Batch batch, Done done) {
  if (batch.entries.empty()) return done({});
  size_t bytes = 0;
  for (const Batch::Entry& entry : batch.entries) {
    bytes += sizeof entry + entry.data.size() + entry.problem.size();
  }
  std::unique_lock lock(mutex_);
  if (waiting_bytes_ >= limits_.waiting_bytes) {
    lock.unlock();
    return done(Fail(Code::kBusy, "events are coming faster than the disk takes them"));
  }
  waiting_bytes_ += static_cast<int64_t>(bytes);
  batches_.push_back(std::move(batch));
  callers_.push_back(std::move(done));
  lock.unlock();
  has_work_.notify_one();
}

void Log::Seal() {
  std::unique_lock lock(mutex_);
  const int64_t ticket = ++seals_wanted_;
  has_work_.notify_one();
  sealed_.wait(lock, [&] { return seals_done_ >= ticket; });
}

std::optional<Error> Log::TakeFailure() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(failure_, std::nullopt);
}

void Log::Work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_work_.wait(lock, stop,
                        [&] { return !batches_.empty() || seals_done_ < seals_wanted_; })) {
    const bool must_seal = seals_done_ < seals_wanted_;
    const int64_t ticket = seals_wanted_;
    {
      const std::vector<Batch> batches = std::exchange(batches_, {});
      std::vector<Done> callers = std::exchange(callers_, {});
      waiting_bytes_ = 0;
      lock.unlock();
      if (!batches.empty()) Commit(batches, callers);
    }
    if (must_seal) writer_.Seal();
    lock.lock();
    seals_done_ = ticket;
    sealed_.notify_all();
  }
}

void Log::Commit(const std::vector<Batch>& batches, std::vector<Done>& callers) {
  const Result<int64_t> first_offset = writer_.Append(batches);
  if (first_offset) {
    std::vector<Record> records;
    for (const Batch& batch : batches) {
      for (const auto& [data, problem] : batch.entries) {
        records.push_back(LogRecord(writer_.stream(), *first_offset + std::ssize(records), data,
                                    problem, batch.received_at));
      }
    }
    listener_(records);
  } else {
    const std::scoped_lock lock(mutex_);
    failure_ = first_offset.error();
  }
  const Result<void> outcome = first_offset.transform([](int64_t) {});
  for (Done& done : callers) done(outcome);
}

LogWriter::LogWriter(std::string folder, storage::Disk& disk, int64_t file_bytes)
    : folder_(std::move(folder)), disk_(disk), file_bytes_(file_bytes) {
  // Its files must sort after those that are there, even if the clock has been put back.
  for (const LogFile& file : ListLogFiles(folder_).value_or(std::vector<LogFile>())) {
    const std::string_view id = std::string_view(file.name.stream).substr(kLogStreamPrefix.size());
    std::from_chars(id.begin(), id.end(), started_at_);
  }
  StartStream();
}

LogWriter::~LogWriter() { Seal(); }

void LogWriter::StartStream() {
  started_at_ = std::max(WallClock(), started_at_ + 1);
  stream_ = Format("{}{:016}-{:016x}", kLogStreamPrefix, started_at_, RandomBits());
  next_offset_ = 0;
}

Result<int64_t> LogWriter::Append(std::span<const Batch> batches) {
  if (durable_bytes_ >= file_bytes_) Seal();
  buffer_.clear();
  if (path_.empty()) {
    AppendFileHeader(buffer_);
    AppendReceipt(buffer_, stream_, next_offset_);
  }
  int64_t offset = next_offset_;
  for (const Batch& batch : batches) {
    AppendFrame(buffer_, stream_, offset, batch);
    offset += std::ssize(batch.entries);
  }
  if (const Result<void> written = WriteDurably(buffer_); !written) {
    GiveUpFile();
    return std::unexpected(written.error());
  }
  durable_bytes_ += std::ssize(buffer_);
  std::string receipt;
  AppendReceipt(receipt, stream_, offset);
  std::ignore = WriteAt(kReceiptAt, receipt);
  return std::exchange(next_offset_, offset);
}

Result<void> LogWriter::OpenFile() {
  PODIUM_TRY(storage::LocalStore(folder_, disk_).CreateFolders(folder_));
  path_ = Format("{}/{}", folder_, LogFileName{stream_, next_offset_}.ToString());
  PODIUM_TRY(disk_.CreateFile(path_, ""));
  file_ = storage::Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file_.is_open() || flock(file_.get(), LOCK_EX) != 0) {
    return storage::SystemError("open", path_);
  }
  return disk_.Sync(folder_);
}

Result<void> LogWriter::WriteAt(int64_t position, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(file_.get(), bytes.data(), bytes.size(), position);
    if (written < 0 && errno != EINTR) return storage::SystemError("write", path_);
    if (written <= 0) continue;
    bytes.remove_prefix(written);
    position += written;
  }
  return {};
}

Result<void> LogWriter::WriteDurably(std::string_view bytes) {
  if (path_.empty()) PODIUM_TRY(OpenFile());
  PODIUM_TRY(WriteAt(durable_bytes_, bytes));
  return disk_.Sync(path_);
}

/// If the refused bytes cannot be taken back, their records may arrive twice, as after a crash.
void LogWriter::GiveUpFile() {
  if (file_.is_open()) std::ignore = ftruncate(file_.get(), durable_bytes_);
  if (!path_.empty() && durable_bytes_ == 0) std::ignore = disk_.Remove(path_);
  Seal();
  StartStream();
}

void LogWriter::Seal() {
  if (durable_bytes_ > 0) {
    // It only tells damage from a torn write, so it need not be durable.
    std::string end;
    AppendFrame(end, stream_, next_offset_, {});
    if (!WriteAt(durable_bytes_, end)) std::ignore = ftruncate(file_.get(), durable_bytes_);
  }
  file_ = storage::Descriptor(-1);
  path_.clear();
  durable_bytes_ = 0;
}

}  // namespace podium::streams
