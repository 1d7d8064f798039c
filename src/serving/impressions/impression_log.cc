#include "serving/impressions/impression_log.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "inputs/streams/log_reader.h"
#include "io/http/metrics.h"
#include "project/rankings/rankings.h"
#include "stages/bronze/ingest.h"

namespace podium::serving {
namespace {

constexpr std::chrono::milliseconds kWriteInterval(200);

/// Once in so many writes, a writer takes what replicas left, and a replica seals its file.
constexpr int kWritesPerHandover = 5;

constexpr size_t kChunkBytes = 1 << 20;

/// What a replica leaves in its folder at most: no writer may ever come there.
constexpr int64_t kMostUnreadBytes = int64_t{1} << 30;

Result<void> CheckFilesAreRead(const std::string& folder) {
  int64_t bytes = 0;
  for (const streams::LogFile& file : PODIUM_TRY(streams::ListLogFiles(folder))) {
    bytes += file.bytes;
  }
  if (bytes < kMostUnreadBytes) return {};
  return Fail(Code::kBusy, Format("{} of them wait in {}", HumanBytes(bytes), folder),
              "`podium run` in this project's folder loads them");
}

}  // namespace

Result<std::unique_ptr<ImpressionLog>> ImpressionLog::Open(const project::Settings& settings,
                                                           bool is_replica, Clock clock,
                                                           std::function<void(const Error&)> warn) {
  std::unique_ptr<Store> shared;
  if (!settings.online.empty()) shared = PODIUM_TRY(OpenStore(settings.online, ""));
  std::string folder = bronze::LogFolder(
      settings, project::TableName::Of(TableRole::kBronze, project::kImpressions));
  return std::make_unique<ImpressionLog>(
      Options{std::move(folder), std::move(shared), is_replica, clock, std::move(warn)});
}

ImpressionLog::ImpressionLog(Options options) : options_(std::move(options)) {
  if (options_.is_replica && options_.shared != nullptr) sender_.emplace(*options_.shared);
  thread_ = std::jthread(std::bind_front(&ImpressionLog::Work, this));
}

ImpressionLog::~ImpressionLog() {
  thread_ = {};
  const Result<void> written = WriteWaiting();
  if (written) return;
  int64_t lost = 0;
  for (const auto* chunks : {&unwritten_, &waiting_}) {
    for (const std::string& chunk : *chunks) lost += std::ranges::count(chunk, '\n');
  }
  options_.warn(Within("dropped " + Counted(lost, "impression"), written.error()).error());
}

void ImpressionLog::Add(std::string_view record) {
  if (!is_wanted_) return;
  const std::scoped_lock lock(waiting_mutex_);
  if (waiting_bytes_ >= options_.most_waiting_bytes) {
    ++dropped_;
    return;
  }
  if (waiting_.empty() || waiting_.back().size() >= kChunkBytes) waiting_.emplace_back();
  (waiting_.back() += record) += '\n';
  waiting_bytes_ += std::ssize(record) + 1;
}

Result<void> ImpressionLog::Seal() {
  const std::scoped_lock lock(writing_);
  Result<void> written = WriteWaiting().and_then([&] { return TakeFromReplicas(); });
  file_.reset();
  return written;
}

void ImpressionLog::AppendMetrics(std::string& out) const {
  const auto append = [&](std::string_view name, int64_t value, std::string_view help) {
    http::AppendMetric(out, name, name.ends_with("_total") ? "counter" : "gauge", help);
    http::AppendSample(out, name, {}, static_cast<double>(value));
  };
  append("podium_impressions_total", written_,
         "Impressions written to the log, or by a replica to the shared store.");
  append("podium_impressions_dropped_total", dropped_, "Impressions dropped for lack of room.");
  append("podium_impressions_waiting_bytes", waiting_bytes_, "Impressions that wait in memory.");
}

void ImpressionLog::Work(const std::stop_token& stop) {
  std::condition_variable_any stopped;
  std::unique_lock lock(writing_);
  for (int64_t turn = 1;; ++turn) {
    stopped.wait_for(lock, stop, kWriteInterval, [] { return false; });
    if (stop.stop_requested()) return;
    Report(WriteWaiting());
    if (turn % kWritesPerHandover != 0) continue;
    if (options_.is_replica) file_.reset();
    // They stay in the store after a failure, and its outage is reported elsewhere.
    std::ignore = TakeFromReplicas();
  }
}

Result<void> ImpressionLog::WriteWaiting() {
  {
    const std::scoped_lock lock(waiting_mutex_);
    std::ranges::move(waiting_, std::back_inserter(unwritten_));
    waiting_.clear();
  }
  for (; !unwritten_.empty(); unwritten_.pop_front()) {
    const std::string& chunk = unwritten_.front();
    PODIUM_TRY(sender_ ? sender_->Send(chunk) : WriteToFile(chunk));
    if (sender_) written_ += std::ranges::count(chunk, '\n');
    waiting_bytes_ -= std::ssize(chunk);
  }
  return {};
}

Result<void> ImpressionLog::TakeFromReplicas() {
  if (options_.shared == nullptr || !is_store_owned_ || !is_wanted_) return {};
  return DrainQueues(*options_.shared, std::bind_front(&ImpressionLog::WriteToFile, this));
}

Result<void> ImpressionLog::WriteToFile(std::string_view lines) {
  if (!file_) {
    if (options_.is_replica) PODIUM_TRY(CheckFilesAreRead(options_.folder));
    file_.emplace(options_.folder, storage::Disk::Real(), streams::LogLimits().file_bytes);
  }
  streams::Batch batch{.received_at = options_.clock.Now()};
  for (const auto line : lines | std::views::split('\n')) {
    if (!line.empty()) batch.entries.push_back({std::string(std::string_view(line))});
  }
  PODIUM_TRY(file_->Append({&batch, 1}));
  written_ += std::ssize(batch.entries);
  return {};
}

void ImpressionLog::Report(const Result<void>& outcome) {
  if (!std::exchange(is_failing_, !outcome) && !outcome) {
    options_.warn(
        Within("impressions cannot be logged, and will be dropped if this lasts", outcome.error())
            .error());
  }
}

}  // namespace podium::serving
