#include "operations/upkeep/expiry.h"

#include <algorithm>

#include "base/text.h"
#include "stages/step/checkpoint.h"
#include "tables/iceberg/metadata.h"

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

/// Other models are rebuilt whole, whatever has changed.
bool FollowsChanges(const project::Project& project, const lake::TableName& reader,
                    const lake::TableName& input) {
  const project::ModelSpec* model = project.FindModel(reader);
  if (model == nullptr) return project.FindNode(reader) != nullptr;
  return model->incremental && model->incremental->from == input;
}

/// Whether it is tagged, heads a branch, or is part of a branch's own history.
bool IsOnRef(const iceberg::TableMetadata& table, const Snapshot& snapshot) {
  return std::ranges::any_of(table.refs, [&](const auto& ref) {
    return ref.first != iceberg::kMainBranch && ref.second.snapshot_id == snapshot.id;
  });
}

}  // namespace

std::vector<const Snapshot*> SnapshotsInUse(const project::Project& project,
                                            const std::vector<lake::TablePtr>& tables,
                                            const lake::Table& table) {
  std::vector<const Snapshot*> in_use;
  for (const lake::TablePtr& reader : tables) {
    if (!reader->progress() || !FollowsChanges(project, reader->name(), table.name())) continue;
    const std::string seen = step::Checkpoint::Of(reader.get()).VersionOf(table.name());
    const Snapshot* snapshot = seen == table.version() ? nullptr : table.SnapshotOf(seen);
    if (snapshot == nullptr || std::ranges::contains(in_use, snapshot)) continue;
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
    return inventory.unreadable.contains(node.name) &&
           std::ranges::contains(node.upstream, input) && FollowsChanges(project, node.name, input);
  });
}

std::string SnapshotsToPin(const lake::Table& table, const std::vector<const Snapshot*>& in_use) {
  const iceberg::TableMetadata& metadata = table.metadata();
  const int64_t limit =
      iceberg::FindNumber(metadata.properties, std::string(iceberg::kKeptSnapshotsProperty))
          .value_or(iceberg::kDefaultKeptSnapshots);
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
