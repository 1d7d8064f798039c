#include <algorithm>

#include "tables/iceberg/commit/history.h"

namespace podium::iceberg {
namespace {

constexpr const char* kTrueTimeKey = "podium.committed-at-ms";

/// Iceberg's own allowance for the clocks of several machines.
constexpr int64_t kSkewMillis = 60'000;

/// 2026-01-01. A clock that is behind this was never set.
constexpr int64_t kEarliestMillis = 1'767'225'600'000;

std::vector<int64_t*> TimesIn(TableMetadata& table) {
  std::vector<int64_t*> times = {&table.last_updated_ms};
  const auto add = [&](auto& items) {
    for (auto& item : items) times.push_back(&item.timestamp_ms);
  };
  add(table.snapshots);
  add(table.snapshot_log);
  add(table.metadata_log);
  return times;
}

}  // namespace

void RedateFutureCommits(TableMetadata& table, int64_t now_ms) {
  const std::vector<int64_t*> times = TimesIn(table);
  int64_t last_past = kEarliestMillis;
  int64_t first_future = INT64_MAX;
  int64_t last_future = 0;
  for (const int64_t* time : times) {
    if (*time <= now_ms) {
      last_past = std::max(last_past, *time);
    } else {
      first_future = std::min(first_future, *time);
      last_future = std::max(last_future, *time);
    }
  }
  const int64_t lead = last_future - now_ms + 1;
  if (lead <= kSkewMillis || first_future - lead <= last_past) return;
  for (int64_t* time : times) {
    if (*time > now_ms) *time -= lead;
  }
}

void NoteTrueTime(Snapshot& snapshot, int64_t now_ms) {
  snapshot.summary.erase(kTrueTimeKey);
  if (snapshot.timestamp_ms - now_ms > kSkewMillis && now_ms > kEarliestMillis) {
    snapshot.summary[kTrueTimeKey] = std::to_string(now_ms);
  }
}

int64_t TrueTime(const TableMetadata& table, const SnapshotLogEntry& entry) {
  const Snapshot* snapshot = table.FindSnapshot(entry.snapshot_id);
  // Another engine's rollback makes a snapshot current a second time.
  if (snapshot == nullptr || snapshot->timestamp_ms != entry.timestamp_ms)
    return entry.timestamp_ms;
  return FindNumber(snapshot->summary, kTrueTimeKey).value_or(entry.timestamp_ms);
}

}  // namespace podium::iceberg
