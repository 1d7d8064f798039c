#include "tables/publish/fit.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "tables/formats/common.h"
#include "tables/formats/view.h"
#include "tables/hudi/file_names.h"
#include "tables/lake/published_as.h"
#include "tables/lake/rollback.h"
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

}  // namespace

Result<lake::Slices> FindMisfits(const lake::Table& table, int64_t fitting_sequence_number) {
  const iceberg::TableMetadata& metadata = table.metadata();
  const std::string base = HudiBase(metadata.location);
  const bool is_hudi = lake::IsPublishedAs(metadata, "hudi");
  lake::Slices misfits;
  lake::Slices doubtful;
  for (const lake::Slice& slice : PODIUM_TRY(table.contents())->live) {
    const iceberg::DataFile& file = *slice.file;
    const bool is_ours = PathUnder(base, file.path) && hudi::ParseBaseFileName(NameOf(file.path));
    if (is_hudi && (!is_ours || FolderOf(file.path) != base || !slice.IsWholeFile())) {
      misfits.push_back(slice);
    } else if (!is_ours ||
               (metadata.schemas.size() > 1 && file.sequence_number > fitting_sequence_number)) {
      doubtful.push_back(slice);
    }
  }
  std::map<std::string, StoredFields> stored = PODIUM_TRY(ReadFields(table.services(), doubtful));
  for (const lake::Slice& slice : doubtful) {
    const StoredFields& file = stored[table.services().store.EnginePath(slice.file->path)];
    const auto fits = [&](const Field& column) { return Fits(column, true, true, file); };
    if (file.empty() || !std::ranges::all_of(table.schema().fields, fits)) misfits.push_back(slice);
  }
  return misfits;
}

Result<void> Rewrite(lake::Lake& lake, const lake::Table& table, const lake::Slices& misfits) {
  iceberg::TableChange change = lake::Restate(table, table, "rewritten to be published");
  lake::StagedFiles files(table.services(), lake.address().local_folder + "/.staging", WallClock());
  const sql::Relation rows =
      PODIUM_TRY(lake::ScanForRewrite(table.services(), table.metadata(), misfits));
  change.added = PODIUM_TRY(files.WriteRows(change.draft, rows.SelectAll(), false));
  for (const lake::Slice& slice : misfits) change.removed.push_back(slice.file->path);

  Result<void> committed = lake.CommitChanges({change});
  if (committed || committed.error().code == Code::kOutcomeUnknown) files.Keep();
  return committed;
}

}  // namespace podium::formats
