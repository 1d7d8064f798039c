#include "tables/lake/table.h"

#include "base/text.h"
#include "tables/lake/read/row_cache.h"
#include "tables/lake/stored_keys.h"
#include "tables/lake/types/types.h"

namespace podium::lake {
namespace {

/// Another engine's compaction, which says nothing new about the rows.
bool OnlyMovesRows(const iceberg::Snapshot& snapshot) {
  return !snapshot.summary.contains(kVersionKey) &&
         ValueOf(snapshot.summary, "operation") == "replace";
}

std::string VersionOf(const iceberg::Snapshot& snapshot) {
  const std::string version = ValueOf(snapshot.summary, kVersionKey);
  return version.empty() ? Format("snapshot-{}", snapshot.id) : version;
}

}  // namespace

Table::Table(Services services, TableName name, iceberg::TableVersion stored)
    : services_(services), name_(std::move(name)), stored_(std::move(stored)) {
  for (const iceberg::Snapshot* snapshot : metadata().Ancestry()) {
    version_ = VersionOf(*snapshot);
    if (OnlyMovesRows(*snapshot)) continue;
    // A change of columns makes no snapshot, but it does change the rows.
    if (snapshot->schema_id.value_or(schema().id) != schema().id) {
      version_ += Format("-schema-{}", schema().id);
    } else if (snapshot->summary.contains(kVersionKey)) {
      progress_ = WithPrefix(snapshot->summary, kProgressPrefix);
    }
    break;
  }
}

std::vector<sql::Column> Table::columns() const { return EngineColumns(schema()); }

const iceberg::Snapshot* Table::SnapshotOf(const std::string& version) const {
  // A rollback leaves snapshots off the ancestry, and other tables may have been made from them.
  const iceberg::Snapshot* newest = nullptr;
  for (const iceberg::Snapshot& snapshot : metadata().snapshots) {
    if (VersionOf(snapshot) != version) continue;
    if (newest == nullptr || snapshot.timestamp_ms > newest->timestamp_ms) newest = &snapshot;
  }
  return newest;
}

Result<const Contents*> Table::contents() const {
  const std::scoped_lock lock(contents_mutex_);
  if (!contents_) {
    contents_ =
        PODIUM_TRY(Within("cannot read " + name_.ToString(),
                          ReadContents(services_, metadata(), metadata().CurrentSnapshot())));
  }
  return &*contents_;
}

Result<int64_t> Table::CountRows() const { return lake::CountRows(PODIUM_TRY(contents())->live); }

Result<sql::Relation> Table::Scan(Positions positions) const {
  return ScanSql(services_, schema(), PODIUM_TRY(contents())->live, positions);
}

Result<sql::Relation> Table::Scan(const Slices& slices, Positions positions) const {
  return ScanThroughCache(*this, slices, positions);
}

iceberg::Properties WithPrefix(const iceberg::Properties& summary, std::string_view prefix) {
  iceberg::Properties found;
  for (const auto& [key, value] : summary) {
    if (key.starts_with(prefix)) found[key.substr(prefix.size())] = value;
  }
  return found;
}

std::string ValueOf(const iceberg::Properties& properties, const std::string& name) {
  const auto found = properties.find(name);
  return found == properties.end() ? "" : found->second;
}

}  // namespace podium::lake
