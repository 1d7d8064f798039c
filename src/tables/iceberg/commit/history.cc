#include "tables/iceberg/commit/history.h"

#include <algorithm>

#include "base/random.h"
#include "base/text.h"
#include "base/time.h"
#include "tables/iceberg/manifests/manifest.h"

namespace podium::iceberg {
namespace {

constexpr std::string_view kKeptVersionsProperty = "write.metadata.previous-versions-max";

/// Whether the latest `count` entries of the snapshot log, or all that it has, came quickly.
bool CameQuickly(const TableMetadata& table, int64_t count) {
  constexpr int64_t kQuickMillis = 5000;
  const std::vector<SnapshotLogEntry>& log = table.snapshot_log;
  if (table.last_sequence_number < count || std::ssize(log) < kKeptSnapshotsOfStream) return false;
  const int64_t gaps = std::min(count, std::ssize(log)) - 1;
  return log.back().timestamp_ms - (log.end() - 1 - gaps)->timestamp_ms < gaps * kQuickMillis;
}

/// At least 1.
Result<int64_t> Limit(const TableMetadata& table, std::string_view property, int fallback) {
  const std::string key(property);
  if (!table.properties.contains(key)) return fallback;
  if (const std::optional<int64_t> limit = FindNumber(table.properties, key)) {
    return std::max<int64_t>(*limit, 1);
  }
  return Fail(Code::kUnsupported,
              Format("the table property {} is `{}`", key, table.properties.at(key)),
              "set it to a whole number");
}

/// The name of a branch or tag at the snapshot; null if there is none.
const std::string* RefTo(const TableMetadata& table, int64_t snapshot_id) {
  for (const auto& [name, ref] : table.refs) {
    if (ref.snapshot_id == snapshot_id) return &name;
  }
  return nullptr;
}

Result<bool> UsesSpecs(storage::ObjectStore& store, const Snapshot& snapshot,
                       const std::set<int>& ids) {
  const Result<std::vector<ManifestFile>> manifests = ReadManifestList(store, snapshot);
  // A snapshot that has lost its list cannot be read with or without the specs.
  if (!manifests && manifests.error().code == Code::kNotFound) return false;
  if (!manifests) return std::unexpected(manifests.error());
  return std::ranges::any_of(*manifests, [&](const ManifestFile& manifest) {
    return !manifest.spec_id || ids.contains(*manifest.spec_id);
  });
}

}  // namespace

bool CommitsOften(const TableMetadata& table) { return CameQuickly(table, 32); }

Snapshot NextSnapshot(const TableMetadata& table) {
  Snapshot snapshot{.parent_id = table.current_snapshot_id,
                    .sequence_number = table.last_sequence_number + 1,
                    .timestamp_ms = std::max(WallClock() / 1000, table.last_updated_ms + 1),
                    .schema_id = table.current_schema_id};
  while (snapshot.id == 0 || table.FindSnapshot(snapshot.id) != nullptr) {
    snapshot.id = static_cast<int64_t>(RandomBits() >> 1);
  }
  for (const Snapshot& earlier : table.snapshots) {
    snapshot.timestamp_ms = std::max(snapshot.timestamp_ms, earlier.timestamp_ms + 1);
  }
  return snapshot;
}

void MakeCurrent(TableMetadata& table, Snapshot snapshot) {
  table.current_snapshot_id = snapshot.id;
  table.refs[std::string(kMainBranch)].snapshot_id = snapshot.id;
  table.last_sequence_number = snapshot.sequence_number;
  table.next_row_id += snapshot.added_rows.value_or(0);
  table.last_updated_ms = snapshot.timestamp_ms;
  table.snapshot_log.push_back({snapshot.timestamp_ms, snapshot.id});
  table.snapshots.push_back(std::move(snapshot));
}

void ExpireSnapshots(TableMetadata& table, const std::set<int64_t>& ids) {
  const auto is_expired = [&](const auto& item) { return ids.contains(item.snapshot_id); };
  std::erase_if(table.snapshots,
                [&](const Snapshot& snapshot) { return ids.contains(snapshot.id); });
  std::erase_if(table.refs, [&](const auto& ref) { return is_expired(ref.second); });
  std::erase_if(table.statistics, is_expired);
  std::erase_if(table.partition_statistics, is_expired);
  // With a gap in the log, travel to a time in the gap would find the wrong snapshot.
  auto& log = table.snapshot_log;
  log.erase(log.begin(), std::find_if(log.rbegin(), log.rend(), is_expired).base());
}

void ForgetVersionsBeforeSnapshots(TableMetadata& table) {
  int64_t oldest = INT64_MAX;
  for (const Snapshot& snapshot : table.snapshots) oldest = std::min(oldest, snapshot.timestamp_ms);
  std::erase_if(table.metadata_log, [&](const auto& entry) { return entry.timestamp_ms < oldest; });
}

Result<void> ApplyRetention(TableMetadata& table) {
  // By then the usual limit has expired every snapshot from before the stream.
  const bool is_stream = CameQuickly(table, kDefaultKeptSnapshots + 1);
  const int64_t snapshots = PODIUM_TRY(Limit(
      table, kKeptSnapshotsProperty, is_stream ? kKeptSnapshotsOfStream : kDefaultKeptSnapshots));
  const int64_t versions = PODIUM_TRY(Limit(table, kKeptVersionsProperty, kDefaultKeptVersions));

  std::multimap<int64_t, int64_t, std::greater<>> newest_first;
  for (const Snapshot& snapshot : table.snapshots)
    newest_first.emplace(snapshot.timestamp_ms, snapshot.id);
  std::set<int64_t> expired;
  int64_t rank = 0;
  for (const auto& [timestamp_ms, id] : newest_first) {
    if (++rank > snapshots && RefTo(table, id) == nullptr) expired.insert(id);
  }
  if (const auto also = table.properties.find(kKeptAlsoProperty); also != table.properties.end()) {
    const std::vector<std::string> ids = Split(also->second, " ");
    std::erase_if(expired,
                  [&](int64_t id) { return std::ranges::contains(ids, std::to_string(id)); });
  }
  ExpireSnapshots(table, expired);

  auto& log = table.metadata_log;
  if (std::ssize(log) > versions) log.erase(log.begin(), log.end() - versions);
  return {};
}

std::set<int> UnboundSpecs(const TableMetadata& before, const TableMetadata& next) {
  std::set<int> ids;
  for (const PartitionSpec& spec : next.specs) {
    const bool already_was =
        before.FindSpec(spec.id) != nullptr && !spec.BindsTo(before.CurrentSchema());
    if (!already_was && !spec.BindsTo(next.CurrentSchema())) ids.insert(spec.id);
  }
  return ids;
}

Result<void> DropSpecs(storage::ObjectStore& store, TableMetadata& table,
                       const std::set<int>& ids) {
  if (ids.empty()) return {};
  std::set<int64_t> expired;
  for (const Snapshot& snapshot : table.snapshots) {
    if (!PODIUM_TRY(UsesSpecs(store, snapshot, ids))) continue;
    if (snapshot.id == table.current_snapshot_id) {
      return Fail(Code::kUnsupported,
                  "a column that partitions live files cannot be dropped or retyped",
                  "rewrite the whole table in the same commit");
    }
    if (const std::string* ref = RefTo(table, snapshot.id)) {
      return Fail(
          Code::kUnsupported,
          Format("a column that partitions the files of `{}` cannot be dropped or retyped", *ref),
          "remove that tag or branch first");
    }
    expired.insert(snapshot.id);
  }
  ExpireSnapshots(table, expired);
  std::erase_if(table.specs, [&](const PartitionSpec& spec) { return ids.contains(spec.id); });
  return {};
}

}  // namespace podium::iceberg
