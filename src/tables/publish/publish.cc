// Delta's and Hudi's readers find a file's columns by name, and Hudi's find the file by its place
// and know no deletes. A file that they would misread must be written again before it is shown.

#include "tables/publish/publish.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "tables/delta/schema.h"
#include "tables/delta/vectors.h"
#include "tables/formats/common.h"
#include "tables/formats/view.h"
#include "tables/hudi/avro_types.h"
#include "tables/hudi/files.h"
#include "tables/lake/rollback.h"
#include "tables/lake/stored_keys.h"
#include "tables/lake/types/types.h"
#include "tables/lake/write/row_lineage.h"

namespace podium::formats {
namespace {

using iceberg::Field;
using iceberg::Kind;

/// A field of a Parquet file, as `parquet_schema` gives it.
struct Stored {
  std::string name;
  std::string type;
  int64_t precision = 0;
};

using StoredFields = std::map<int64_t, Stored>;

bool IsNarrower(const Stored& stored, const iceberg::Type& type) {
  return (type.kind == Kind::kLong && stored.type != "INT64") ||
         (type.kind == Kind::kDouble && stored.type != "DOUBLE") ||
         (type.kind == Kind::kDecimal && stored.precision != type.precision);
}

/// A column that was added since may be missing, unless a dropped one has its name. A struct must
/// have all its members.
bool Fits(const Field& field, bool is_column, bool has_own_name, const StoredFields& file) {
  const auto stored = file.find(field.id);
  if (stored == file.end()) {
    return is_column && field.initial_default.index() == 0 &&
           std::ranges::none_of(file, [&](const auto& other) {
             return EqualsIgnoringCase(other.second.name, field.name);
           });
  }
  if (has_own_name && stored->second.name != field.name) return false;
  return !IsNarrower(stored->second, field.type) &&
         std::ranges::all_of(field.type.fields, [&](const Field& part) {
           return Fits(part, false, field.type.kind == Kind::kStruct, file);
         });
}

/// By the files' engine paths.
Result<std::map<std::string, StoredFields>> ReadFields(lake::Services services,
                                                       const lake::Slices& slices) {
  std::map<std::string, StoredFields> files;
  if (slices.empty()) return files;
  const sql::TextRows fields =
      PODIUM_TRY(services.engine.Texts(PODIUM_SQL(R"(
      SELECT file_name, field_id, name, type, precision FROM parquet_schema({slices})
      WHERE field_id >= 0)",
                                                  lake::FileListSql(services.store, slices))));
  for (const auto& field : fields) {
    const auto text = [&](size_t column) { return field[column].value_or(""); };
    files[text(0)][ParseDigits(text(1)).value_or(0)] = {text(2), text(3),
                                                        ParseDigits(text(4)).value_or(0)};
  }
  return files;
}

/// The files that do not fit the formats that the table is published in. Podium's own files up to
/// `fitting_sequence_number` are known to have the right columns, and are not opened.
Result<lake::Slices> FindFilesToRewrite(const lake::Table& table, int64_t fitting_sequence_number) {
  const iceberg::TableMetadata& metadata = table.metadata();
  const std::string base = HudiBase(metadata.location);
  const bool is_hudi = lake::IsPublishedAs(metadata, "hudi");
  lake::Slices to_rewrite;
  lake::Slices doubtful;
  for (const lake::Slice& slice : PODIUM_TRY(table.contents())->live) {
    const iceberg::DataFile& file = *slice.file;
    const bool is_ours = PathUnder(base, file.path) && hudi::ParseBaseFileName(NameOf(file.path));
    if (is_hudi && (!is_ours || FolderOf(file.path) != base || !slice.IsWholeFile())) {
      to_rewrite.push_back(slice);
    } else if (!is_ours ||
               (metadata.schemas.size() > 1 && file.sequence_number > fitting_sequence_number)) {
      doubtful.push_back(slice);
    }
  }
  std::map<std::string, StoredFields> stored = PODIUM_TRY(ReadFields(table.services(), doubtful));
  for (const lake::Slice& slice : doubtful) {
    const StoredFields& file = stored[table.services().store.EnginePath(slice.file->path)];
    const auto fits = [&](const Field& column) { return Fits(column, true, true, file); };
    if (file.empty() || !std::ranges::all_of(table.schema().fields, fits))
      to_rewrite.push_back(slice);
  }
  return to_rewrite;
}

/// Commits their rows in new files. Nothing downstream sees a change.
Result<void> Rewrite(lake::Lake& lake, const lake::Table& table, const lake::Slices& to_rewrite) {
  iceberg::TableChange change = lake::Restate(table, table, "rewritten to be published");
  lake::StagedFiles files(table.services(), lake.address().local_folder + "/.staging", WallClock());
  const sql::Relation rows =
      PODIUM_TRY(lake::ScanForRewrite(table.services(), table.metadata(), to_rewrite));
  change.added = PODIUM_TRY(files.WriteRows(change.draft, rows.SelectAll(), false));
  for (const lake::Slice& slice : to_rewrite) change.removed.push_back(slice.file->path);

  Result<void> committed = lake.CommitChanges({change});
  if (committed || committed.error().code == Code::kOutcomeUnknown) files.Keep();
  return committed;
}

struct ViewKind {
  std::string_view format;
  std::unique_ptr<View> (*open)(lake::Services, const std::string&);
};

constexpr auto kViews = std::to_array<ViewKind>({{"delta", OpenDeltaView}, {"hudi", OpenHudiView}});

/// Null unless the table has views, or has had.
Result<lake::TablePtr> FindPublished(lake::Lake& lake, const lake::TableName& name) {
  lake::TablePtr table = PODIUM_TRY(lake.Find(name));
  // An environment's bronze lies outside its lake.
  const bool is_published = table != nullptr &&
                            table->metadata().properties.contains(lake::kPublishProperty) &&
                            PathUnder(lake.store().Root(), table->metadata().location);
  return is_published ? table : nullptr;
}

std::unique_ptr<View> Open(const ViewKind& kind, const lake::Table& table) {
  return kind.open(table.services(), table.metadata().location);
}

std::string SnapshotStamp(const lake::Table& table, int64_t snapshot_id) {
  return Format("{}/{}/{} ", table.metadata().uuid, table.schema().id, snapshot_id);
}

std::string StampOf(const lake::Table& table) {
  return SnapshotStamp(table, table.metadata().current_snapshot_id.value_or(0)) + table.version();
}

/// The sequence number of the snapshot that a view shows, if the table has only moved on from it
/// and has the same columns; else -1.
int64_t ShownSequenceNumber(const lake::Table& table, const std::string& stamp) {
  for (const iceberg::Snapshot* snapshot : table.metadata().Ancestry()) {
    if (stamp.starts_with(SnapshotStamp(table, snapshot->id))) return snapshot->sequence_number;
  }
  return -1;
}

/// Unless `forced`, views that bear the table's stamp are trusted.
Result<void> UpdateViews(lake::Lake& lake, lake::TablePtr table, bool forced) {
  std::vector<std::unique_ptr<View>> views;
  bool are_current = !forced;
  int64_t fitting = INT64_MAX;
  for (const ViewKind& kind : kViews) {
    std::unique_ptr<View> view = Open(kind, *table);
    if (!lake::IsPublishedAs(table->metadata(), kind.format)) {
      PODIUM_TRY(view->Remove());
      continue;
    }
    const std::string stamp = PODIUM_TRY(view->Stamp());
    are_current &= stamp == StampOf(*table);
    fitting = std::min(fitting, ShownSequenceNumber(*table, stamp));
    views.push_back(std::move(view));
  }
  if (are_current) return {};
  lake::Slices to_rewrite = PODIUM_TRY(FindFilesToRewrite(*table, fitting));
  for (const std::unique_ptr<View>& view : views)
    PODIUM_TRY(view->AddFilesToRewrite(*table, to_rewrite));
  if (!to_rewrite.empty()) {
    PODIUM_TRY(Rewrite(lake, *table, to_rewrite));
    table = PODIUM_TRY(lake.Get(table->name()));
  }
  for (const std::unique_ptr<View>& view : views) PODIUM_TRY(view->Update(*table, StampOf(*table)));
  return {};
}

/// No lock keeps other machines from updating the views too. Whoever finds afterwards that the
/// table has moved on may have spoiled another's update, and so compares again.
Result<void> UpdateConcurrently(lake::Lake& lake, const lake::TableName& name) {
  constexpr int kMostAttempts = 10;
  std::string shown;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    PODIUM_TRY(lake.Reload());
    const lake::TablePtr table = PODIUM_TRY(FindPublished(lake, name));
    if (table == nullptr || StampOf(*table) == shown) break;
    Result<void> updated = UpdateViews(lake, table, attempt > 0);
    if (!updated && updated.error().code != Code::kConflict) return updated;
    shown = updated ? StampOf(*PODIUM_TRY(lake.Get(name))) : "";
  }
  return {};
}

}  // namespace

Result<void> Publish(lake::Lake& lake, const lake::TableName& name) {
  const lake::TablePtr table = PODIUM_TRY(FindPublished(lake, name));
  if (table == nullptr) return {};
  return Within(
      "cannot update the Delta or Hudi view of " + name.ToString(),
      lake.address().IsShared() ? UpdateConcurrently(lake, name) : UpdateViews(lake, table, false));
}

bool ReloadsLake(lake::Lake& lake, const lake::TableName& name) {
  return lake.address().IsShared() && FindPublished(lake, name) != lake::TablePtr();
}

Result<void> DropHistory(lake::Lake& lake, const lake::TableName& name) {
  PODIUM_TRY(Publish(lake, name));
  const lake::TablePtr table = PODIUM_TRY(FindPublished(lake, name));
  for (const ViewKind& kind : kViews) {
    if (table == nullptr || !lake::IsPublishedAs(table->metadata(), kind.format)) continue;
    PODIUM_TRY(Open(kind, *table)->DropHistory(*table, StampOf(*table)));
  }
  return {};
}

Result<void> Withdraw(lake::Lake& lake, const lake::TableName& name) {
  const lake::TablePtr table = PODIUM_TRY(FindPublished(lake, name));
  if (table == nullptr) return {};
  for (const ViewKind& kind : kViews) PODIUM_TRY(Open(kind, *table)->Remove());
  return {};
}

bool IsViewFile(std::string_view table_location, std::string_view file_location) {
  const std::string_view path = PathUnder(table_location, file_location).value_or("");
  return PathUnder("_delta_log", path) || PathUnder(delta::kVectorFolder, path) ||
         path.starts_with("data/.hoodie");
}

std::string ViewLocation(const lake::Lake& lake, const lake::Table& table,
                         std::string_view format) {
  if (!lake::IsPublishedAs(table.metadata(), format)) return "";
  std::string location = lake.Resolve(table.metadata().location);
  return format == "hudi" ? HudiBase(location) : location;
}

Result<void> CheckColumns(std::string_view format, const std::vector<sql::Column>& columns) {
  const iceberg::Schema schema{
      .fields = lake::StoredType({.kind = sql::Kind::kStruct, .children = columns}).fields};
  PODIUM_TRY(format == "hudi" ? hudi::ToAvro(schema) : delta::SchemaString(schema.fields));
  return {};
}

}  // namespace podium::formats
