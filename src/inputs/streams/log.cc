#include "inputs/streams/log.h"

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

}  // namespace podium::streams
