#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "tables/formats/common.h"
#include "tables/formats/outside.h"
#include "tables/hudi/avro_types.h"
#include "tables/hudi/files.h"
#include "tables/hudi/merge.h"
#include "tables/hudi/properties.h"
#include "tables/lake/read/file_fields.h"
#include "tables/lake/table.h"

namespace podium::formats {
namespace {

using hudi::Timeline;

struct Head {
  iceberg::Properties properties;
  int64_t version = 0;
  Timeline timeline;
};

Result<Head> ReadHead(storage::ObjectStore& store, const std::string& table) {
  Head head{
      PODIUM_TRY(hudi::ReadProperties(PODIUM_TRY(store.Read(table + hudi::kPropertiesPath))))};
  head.version = iceberg::FindNumber(head.properties, "hoodie.table.version").value_or(0);
  std::string folder = table + "/.hoodie";
  if (head.version >= 8) {
    const std::string path = lake::ValueOf(head.properties, "hoodie.timeline.path");
    folder += "/" + (path.empty() ? "timeline" : path);
  }
  head.timeline = hudi::FindTimeline(folder, PODIUM_TRY(store.List(folder)));
  return head;
}

/// The newest commit's that has one, else the one that the table was made with.
Result<std::string> FindSchema(storage::ObjectStore& store, const Head& head) {
  for (const hudi::Instant* instant : head.timeline.ByCompletion()) {
    hudi::Commit commit = PODIUM_TRY(hudi::ReadCommit(store, *instant));
    if (commit.extra.contains("latest_schema")) {
      return Unsupported("schema on read (`hoodie.schema.on.read.enable`)");
    }
    if (commit.extra["schema"].starts_with('{')) return commit.extra["schema"];
  }
  std::string first = lake::ValueOf(head.properties, "hoodie.table.create.schema");
  if (first.empty()) return Fail(Code::kNotFound, "it has no commit yet, and so no columns");
  return first;
}

/// Podium finds files by listing. If the last commit's are not found so, others may be missed.
Result<void> CheckListing(storage::ObjectStore& store, const std::string& table,
                          const Timeline& timeline, const std::vector<storage::StoredFile>& files) {
  if (timeline.completed.empty()) return {};
  std::set<std::string_view> paths;
  std::set<std::string_view> partitions = {""};
  for (const storage::StoredFile& file : files) {
    const std::string_view path = PathUnder(table, file.location).value_or("");
    paths.insert(path);
    if (NameOf(path).starts_with(hudi::kPartitionMarker)) partitions.insert(FolderOf(path));
  }
  const hudi::Commit last = PODIUM_TRY(hudi::ReadCommit(store, *timeline.ByCompletion().front()));
  for (const hudi::Commit::Written& file : last.written) {
    const std::string_view name = NameOf(file.path);
    if (!hudi::ParseBaseFileName(name) && !hudi::ParseLogFileName(name)) {
      return Unsupported("files that only its metadata table names, as XTable's");
    }
    if (!paths.contains(file.path) || !partitions.contains(FolderOf(file.path))) {
      return Fail(Code::kCorrupt,
                  Format("{}, or its folder's {}, is missing", Abbreviate(file.path, 200),
                         hudi::kPartitionMarker),
                  "a copy of a Hudi table must include its hidden files");
    }
  }
  return {};
}

void MapByName(const std::vector<iceberg::Field>& fields, lake::NameMapping& mapping) {
  for (const iceberg::Field& field : fields) {
    mapping.names[field.id] = {field.name};
    MapByName(field.type.fields, mapping);
  }
}

/// `groups` has those with a base file first.
Result<lake::Slices> BaseFiles(lake::Services services, const iceberg::Schema& schema,
                               const std::vector<hudi::FileGroup>& groups) {
  lake::NameMapping mapping{.names = {{0, {hudi::kRecordKey}}}, .overrides_ids = true};
  MapByName(schema.fields, mapping);
  std::vector<iceberg::DataFile> files;
  for (const auto& [base, logs] : groups) {
    if (base.location.empty()) break;
    files.push_back({.path = base.location, .record_count = -1, .size_bytes = base.size});
  }
  return WholeFiles(services, std::move(files),
                    std::make_shared<const lake::NameMapping>(std::move(mapping)));
}

Result<std::vector<hudi::GroupBlock>> ReadLogs(storage::ObjectStore& store,
                                               const Timeline& timeline,
                                               const std::vector<hudi::FileGroup>& groups) {
  std::vector<hudi::GroupBlock> all;
  for (int64_t number = 0; number < std::ssize(groups); ++number) {
    std::vector<hudi::Block> blocks;
    for (const std::string& log : groups[number].logs) {
      const std::string bytes = PODIUM_TRY(store.Read(log));
      PODIUM_TRY(Within(NameOf(log), hudi::ReadLogFile(bytes, timeline, blocks)));
    }
    for (hudi::Block& block : blocks) all.push_back({number, std::move(block)});
  }
  return all;
}

}  // namespace

Result<std::string> HudiVersion(lake::Services services, const std::string& location) {
  const Head head = PODIUM_TRY(ReadHead(services.store, location));
  std::string instants;
  for (const auto& [requested, instant] : head.timeline.completed) instants += requested;
  return HashHex(instants);
}

Result<OutsideRows> ReadHudi(lake::Services services, const std::string& location) {
  // The timeline is listed first, so every file of its commits is in the listing.
  const Head head = PODIUM_TRY(ReadHead(services.store, location));
  const std::vector<storage::StoredFile> files = PODIUM_TRY(services.store.List(location));
  PODIUM_TRY(CheckListing(services.store, location, head.timeline, files));

  const auto avro =
      PODIUM_TRY(iceberg::avro::ParseSchema(PODIUM_TRY(FindSchema(services.store, head))));
  OutsideRows rows{PODIUM_TRY(hudi::FromAvro(*avro))};
  std::erase_if(rows.schema.fields, [](const iceberg::Field& field) {
    return field.name.starts_with("_hoodie_") && field.name != "_hoodie_is_deleted";
  });
  PODIUM_TRY(CheckFieldNames(rows.schema.fields));

  std::vector<hudi::FileGroup> groups = PODIUM_TRY(
      hudi::FindFileGroups(services.store, location, files, head.timeline, head.version));
  std::ranges::stable_partition(
      groups, [](const hudi::FileGroup& group) { return !group.base.location.empty(); });
  rows.slices = PODIUM_TRY(BaseFiles(services, rows.schema, groups));

  std::vector<hudi::GroupBlock> blocks =
      PODIUM_TRY(ReadLogs(services.store, head.timeline, groups));
  if (blocks.empty()) return rows;
  const hudi::MergeRules rules{*avro, PODIUM_TRY(hudi::ReadOrdering(head.properties)),
                               sql::Relation::Named("memory.main.hudi_log_" + HashHex(location))};
  PODIUM_TRY(hudi::MergeLogs(services, rules, std::move(blocks), rows));
  return rows;
}

}  // namespace podium::formats
