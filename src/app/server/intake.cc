#include "app/server/intake.h"

#include <algorithm>

#include "base/text.h"
#include "inputs/streams/log_reader.h"
#include "io/http/metrics.h"
#include "stages/bronze/stream_settings.h"

namespace podium::server {
namespace {

/// Past this many, the newest mark stands for a longer time.
constexpr size_t kMostMarks = 4096;

Result<void> CheckSources(const project::Project& project) {
  std::map<std::string, project::TableName> owners;
  for (const project::BronzeSpec& spec : project.bronze) {
    if (spec.kafka) {
      const auto consumer = streams::KafkaConsumer::Open(bronze::KafkaSettingsOf(*spec.kafka));
      if (!consumer) return Within(spec.kafka->place.ToString(), consumer.error());
    }
    if (!spec.http) continue;
    for (const std::string& key : spec.http->write_keys) {
      const project::TableName& owner = owners.emplace(key, spec.table.name).first->second;
      if (owner == spec.table.name) continue;
      return Fail(Code::kInvalidProject,
                  Format("{}: {} and {} have the same write key", spec.table.place.ToString(),
                         owner.ToString(), spec.table.name.ToString()),
                  "the key picks the table, so give each its own");
    }
  }
  return {};
}

double LogBytes(const std::string& folder) {
  double bytes = 0;
  for (const streams::LogFile& file :
       streams::ListLogFiles(folder).value_or(std::vector<streams::LogFile>())) {
    bytes += static_cast<double>(file.bytes);
  }
  return bytes;
}

}  // namespace

Result<void> Intake::Configure(const project::Project& project) {
  PODIUM_TRY(CheckSources(project));
  std::vector<streams::Collector::Key> keys;
  for (const project::BronzeSpec& spec : project.bronze) {
    if (!spec.http && !spec.kafka) continue;
    const project::TableName& name = spec.table.name;
    std::unique_lock lock(mutex_);
    Source& source = sources_[name];
    source.log_folder = bronze::LogFolder(project.settings, name);
    lock.unlock();
    if (!spec.http) continue;
    if (source.log == nullptr) {
      source.log = std::make_unique<streams::Log>(source.log_folder, ListenerFor(name));
    }
    for (const std::string& key : spec.http->write_keys) {
      keys.push_back({key, source.log.get(), spec.http->correct_clock});
    }
  }
  collector_.SetKeys(std::move(keys));
  for (auto& [name, source] : sources_) {
    ConfigureKafka(source, project.FindBronze(name));
    Seal(name);
  }
  return {};
}

void Intake::ConfigureKafka(Source& source, const project::BronzeSpec* spec) {
  const auto wanted =
      spec != nullptr ? spec->kafka.transform(bronze::KafkaSettingsOf) : std::nullopt;
  if (wanted == source.kafka) return;
  // The old feed's thread needs the lock in order to end.
  std::unique_ptr<streams::KafkaFeed> old;
  const std::scoped_lock lock(mutex_);
  old = std::move(source.feed);
  source.kafka = wanted;
}

streams::Listener Intake::ListenerFor(const project::TableName& table) {
  return [this, table, &source = sources_.at(table)](std::span<const streams::Record> records) {
    listener_(table, records);
    Note(source, records);
  };
}

void Intake::Note(Source& source, std::span<const streams::Record> records) {
  const Micros now = http::SteadyClock();
  const std::scoped_lock lock(mutex_);
  source.count += std::ssize(records);
  for (const streams::Record& record : records) {
    auto found = source.pending.find(record.stream);
    if (found == source.pending.end()) {
      found = source.pending.emplace(record.stream, Pending{record.offset}).first;
    }
    std::deque<Mark>& marks = found->second.marks;
    if (marks.empty() || (now - marks.back().at >= kSecond && marks.size() < kMostMarks)) {
      marks.push_back({now, 0});
    }
    marks.back().next_offset = record.offset + 1;
  }
}

int64_t Intake::Count(const project::TableName& table) const {
  const std::scoped_lock lock(mutex_);
  return sources_.contains(table) ? sources_.at(table).count : 0;
}

void Intake::Seal(const project::TableName& table) {
  if (sources_.contains(table) && sources_.at(table).log != nullptr) sources_.at(table).log->Seal();
}

Result<void> Intake::NoteIngested(const project::TableName& table,
                                  const streams::Offsets& offsets) {
  if (!sources_.contains(table)) return {};
  Source& source = sources_.at(table);
  std::unique_ptr<streams::KafkaFeed> feed;
  if (source.kafka && source.feed == nullptr) {
    feed = PODIUM_TRY(streams::KafkaFeed::Start(*source.kafka, offsets, ListenerFor(table)));
  }
  const std::scoped_lock lock(mutex_);
  if (feed != nullptr) source.feed = std::move(feed);
  for (const auto& [stream, offset] : offsets) {
    if (!source.pending.contains(stream)) continue;
    Pending& pending = source.pending.at(stream);
    pending.first_offset = offset;
    std::erase_if(pending.marks, [&](const Mark& mark) { return mark.next_offset <= offset; });
    if (pending.marks.empty()) source.pending.erase(stream);
  }
  return {};
}

std::vector<Error> Intake::TakeFailures() {
  std::vector<Error> failures;
  for (auto& [name, source] : sources_) {
    if (source.log == nullptr) continue;
    if (std::optional<Error> failure = source.log->TakeFailure()) {
      failures.push_back(Within("events are being refused", *std::move(failure)).error());
    }
  }
  return failures;
}

void Intake::AppendMetrics(std::string& out) const {
  struct Row {
    http::Pairs labels;
    std::string log_folder;
    std::optional<double> count = 0, lag_records = 0, lag_seconds = 0, log_bytes, is_connected;
  };
  std::vector<Row> rows;
  std::unique_lock lock(mutex_);
  for (const auto& [name, source] : sources_) {
    Row& row =
        rows.emplace_back(http::Pairs{{"table", name.ToString()}}, source.log_folder, source.count);
    for (const auto& [stream, pending] : source.pending) {
      *row.lag_records +=
          static_cast<double>(pending.marks.back().next_offset - pending.first_offset);
      row.lag_seconds = std::max(*row.lag_seconds,
                                 http::InSeconds(http::SteadyClock() - pending.marks.front().at));
    }
    if (source.kafka) row.is_connected = source.feed != nullptr && source.feed->is_connected();
  }
  lock.unlock();
  for (Row& row : rows) row.log_bytes = LogBytes(row.log_folder);

  const auto append = [&](std::string_view name, std::string_view help,
                          std::optional<double> Row::* value) {
    http::AppendMetric(out, name, name.ends_with("_total") ? "counter" : "gauge", help);
    for (const Row& row : rows) {
      if (row.*value) http::AppendSample(out, name, row.labels, *(row.*value));
    }
  };
  append("podium_received_records_total", "Records collected, or fetched from Kafka.", &Row::count);
  append("podium_lag_records", "Those of them that are not in bronze yet.", &Row::lag_records);
  append("podium_lag_seconds", "How long the oldest of those has waited.", &Row::lag_seconds);
  append("podium_log_bytes", "The size of the collector's log.", &Row::log_bytes);
  append("podium_kafka_connected", "1 while the brokers answer.", &Row::is_connected);
}

}  // namespace podium::server
