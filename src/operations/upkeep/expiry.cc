#include "operations/upkeep/expiry.h"

#include <algorithm>

#include "base/text.h"
#include "stages/step/checkpoint.h"
#include "tables/iceberg/commit/history.h"

namespace podium::upkeep {
namespace {

using iceberg::Snapshot;

/// When the next snapshot was made; nothing for the newest.
std::optional<Micros> SupersededAt(const iceberg::TableMetadata& table, const Snapshot& snapshot) {
  std::optional<Micros> next;
  for (const Snapshot& other : table.snapshots) {
    if (other.timestamp_ms <= snapshot.timestamp_ms) continue;
    next = std::min(next.value_or(INT64_MAX), other.timestamp_ms * 1000);
  }
  return next;
}

/// Whether it is tagged, heads a branch, or is part of a branch's own history.
bool IsOnRef(const iceberg::TableMetadata& table, const Snapshot& snapshot) {
  return std::ranges::any_of(table.refs, [&](const auto& ref) {
    return ref.first != iceberg::kMainBranch && ref.second.snapshot_id == snapshot.id;
  });
}

}  // namespace

Followers::Followers(const project::Project& project, const std::vector<lake::TablePtr>& tables) {
  for (const lake::TablePtr& reader : tables) {
    if (project.FindNode(reader->name()) == nullptr) continue;
    const step::Checkpoint done = step::Checkpoint::Of(reader.get());
    for (const auto& [input, version] : done.versions) seen_[input].insert(version);
  }
}

std::vector<const Snapshot*> Followers::SnapshotsInUse(const lake::Table& table) const {
  std::vector<const Snapshot*> in_use;
  const auto versions = seen_.find(table.name());
  if (versions == seen_.end()) return in_use;
  for (const std::string& seen : versions->second) {
    const Snapshot* snapshot = seen == table.version() ? nullptr : table.SnapshotOf(seen);
    if (snapshot == nullptr) continue;
    const Micros now = WallClock();
    if (now - SupersededAt(table.metadata(), *snapshot).value_or(now) < kDefaultSnapshotAge) {
      in_use.push_back(snapshot);
    }
  }
  return in_use;
}

bool HasUnreadableReader(const project::Project& project, const Inventory& inventory,
                         const lake::TableName& input) {
  return std::ranges::any_of(project.graph, [&](const project::Node& node) {
    return inventory.unreadable.contains(node.name) && std::ranges::contains(node.upstream, input);
  });
}

std::string SnapshotsToPin(const lake::Table& table, const std::vector<const Snapshot*>& in_use) {
  const iceberg::TableMetadata& metadata = table.metadata();
  // A table that is about to fill the usual limit may turn out to be a stream with any commit.
  const bool may_be_stream = metadata.last_sequence_number + iceberg::kKeptSnapshotsOfStream >
                             iceberg::kDefaultKeptSnapshots;
  const int64_t limit =
      iceberg::FindNumber(metadata.properties, std::string(iceberg::kKeptSnapshotsProperty))
          .value_or(may_be_stream ? iceberg::kKeptSnapshotsOfStream
                                  : iceberg::kDefaultKeptSnapshots);
  std::vector<std::string> ids;
  for (const Snapshot* snapshot : in_use) {
    if (metadata.last_sequence_number - snapshot->sequence_number >= limit / 2) {
      ids.push_back(std::to_string(snapshot->id));
    }
  }
  return Join(ids, " ");
}

std::set<int64_t> ExpiredSnapshots(const lake::Table& table, Micros age,
                                   const std::vector<const Snapshot*>& in_use) {
  const iceberg::TableMetadata& metadata = table.metadata();
  if (!iceberg::IsGcEnabled(metadata.properties)) return {};
  const Micros cutoff = WallClock() - age;
  std::set<int64_t> expired;
  for (const Snapshot& snapshot : metadata.snapshots) {
    if (snapshot.id == metadata.current_snapshot_id || IsOnRef(metadata, snapshot) ||
        std::ranges::contains(in_use, &snapshot)) {
      continue;
    }
    // Another engine may stage a snapshot after the current one.
    const Micros until = SupersededAt(metadata, snapshot).value_or(snapshot.timestamp_ms * 1000);
    if (age == 0 || until <= cutoff) expired.insert(snapshot.id);
  }
  // The commit that expires the others takes its place.
  if (const Snapshot* current = metadata.CurrentSnapshot();
      age == 0 && !expired.empty() && current != nullptr && !IsOnRef(metadata, *current)) {
    expired.insert(current->id);
  }
  return expired;
}

}  // namespace podium::upkeep
