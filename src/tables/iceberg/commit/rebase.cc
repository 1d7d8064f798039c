#include "tables/iceberg/commit/rebase.h"

#include <algorithm>
#include <tuple>

namespace podium::iceberg {
namespace {

/// The members that describe a table's shape, which are taken together or not at all.
template <typename Table>
auto Layout(Table& table) {
  return std::tie(table.schemas, table.current_schema_id, table.last_column_id, table.specs,
                  table.default_spec_id, table.last_partition_id, table.sort_orders,
                  table.default_sort_order_id);
}

Result<void> CheckIsolation(const TableChange& change, const TableMetadata& current) {
  // A rewrite of the whole table would lose any rows that it has not seen.
  const bool serializable = change.isolation == TableChange::Isolation::kSerializable ||
                            (change.remove_all && change.rows_unchanged);
  if (!serializable && change.removed.empty() && change.delete_targets.empty()) return {};
  const auto since = SnapshotsSince(change.base->metadata, current);
  if (!since) return Conflict("another writer rolled the table back or expired its history");
  if (serializable && !std::ranges::all_of(*since, IsReplace)) {
    return Conflict("another writer changed the table");
  }
  return {};
}

void MergeProperties(const Properties& base, const Properties& draft, Properties& next) {
  for (const auto& [key, value] : base) {
    if (!draft.contains(key)) next.erase(key);
  }
  for (const auto& [key, value] : draft) {
    const auto before = base.find(key);
    if (before == base.end() || before->second != value) next[key] = value;
  }
}

bool KeepsSpecsOfAddedFiles(const TableChange& change, const TableMetadata& next) {
  return std::ranges::all_of(change.added, [&](const DataFile& file) {
    const PartitionSpec* drafted = change.draft.FindSpec(file.spec_id);
    const PartitionSpec* spec = next.FindSpec(file.spec_id);
    return drafted == nullptr ||
           (spec != nullptr &&
            std::ranges::equal(spec->fields, drafted->fields, {}, &PartitionField::field_id,
                               &PartitionField::field_id));
  });
}

}  // namespace

std::optional<std::vector<const Snapshot*>> SnapshotsSince(const TableMetadata& base,
                                                           const TableMetadata& current) {
  std::vector<const Snapshot*> since;
  if (current.current_snapshot_id == base.current_snapshot_id) return since;
  for (const Snapshot* snapshot : current.Ancestry()) {
    since.push_back(snapshot);
    if (snapshot->parent_id == base.current_snapshot_id) return since;
  }
  return {};
}

bool IsReplace(const Snapshot* snapshot) {
  const auto operation = snapshot->summary.find("operation");
  return operation != snapshot->summary.end() && operation->second == "replace";
}

Result<TableMetadata> Rebase(const TableChange& change, const TableMetadata& current) {
  const TableMetadata& base = change.base->metadata;
  const TableMetadata& draft = change.draft;
  if (current.uuid != base.uuid) return Conflict("another writer replaced the table");
  PODIUM_TRY(CheckIsolation(change, current));

  if (current.format_version > draft.format_version) {
    return Conflict("another writer raised the table's format version");
  }

  TableMetadata next = current;
  if (Layout(draft) != Layout(base) && Layout(draft) != Layout(current)) {
    if (Layout(current) != Layout(base)) {
      return Conflict("another writer also changed the schema or the partitioning");
    }
    Layout(next) = Layout(draft);
  }
  if (!KeepsSpecsOfAddedFiles(change, next)) {
    return Conflict("another writer dropped the partitioning that the new files have");
  }
  next.format_version = std::max(next.format_version, draft.format_version);
  if (draft.location != base.location) next.location = draft.location;
  MergeProperties(base.properties, draft.properties, next.properties);
  if (change.parent_snapshot_id) {
    if (next.FindSnapshot(*change.parent_snapshot_id) == nullptr) {
      return Conflict("the snapshot to roll back to has expired");
    }
    next.current_snapshot_id = change.parent_snapshot_id;
  }
  return next;
}

}  // namespace podium::iceberg
