#include "tables/lake/read/parquet_scan.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "tables/lake/read/file_fields.h"
#include "tables/lake/read/legacy_calendar.h"
#include "tables/lake/read/row_filter.h"
#include "tables/lake/types/types.h"

namespace podium::lake {
namespace {

using sql::Kind;

/// A scan of its own lets DuckDB skip a file's unwanted row groups, but costs planning time.
constexpr size_t kMostSeparateScans = 24;

/// Likewise a scan per partition lets it skip the unwanted ones.
constexpr size_t kMostPartitionScans = 100;

std::string IfAbsentSql(const iceberg::Field& field, const std::map<int, std::string>& if_absent) {
  const auto value = if_absent.find(field.id);
  return value == if_absent.end() ? DefaultSql(field) : sql::QuoteText(value->second);
}

/// The columns whose `if_absent` values are too many for a scan each, and are looked up by file.
std::set<int> LookedUpColumns(const iceberg::Schema& schema, const Slices& slices) {
  std::set<std::map<int, std::string>> partitions;
  for (const Slice& slice : slices) partitions.insert(slice.if_absent);
  std::set<int> ids;
  if (partitions.size() <= kMostPartitionScans) return ids;
  for (const iceberg::Field& field : schema.fields) {
    const auto has_value = [&](const auto& values) { return values.contains(field.id); };
    if (field.initial_default.index() == 0 && std::ranges::any_of(partitions, has_value)) {
      ids.insert(field.id);
    }
  }
  return ids;
}

bool HasTime(const iceberg::Field& field) {
  return field.type.kind == iceberg::Kind::kDate ||
         field.type.kind == iceberg::Kind::kTimestampTz ||
         std::ranges::any_of(field.type.fields, HasTime);
}

/// By the file's path.
using Calendars = std::map<std::string, LegacyCalendar>;

/// Iceberg's own writers have one calendar, so only files that need a name mapping are opened.
Result<Calendars> CalendarsOf(Services services, const iceberg::Schema& schema,
                              const Slices& slices) {
  std::vector<std::string> paths;
  for (const Slice& slice : slices) {
    if (slice.mapping == nullptr || slice.rows.empty()) continue;
    if (!std::ranges::any_of(schema.fields, HasTime)) break;
    paths.push_back(services.store.EnginePath(slice.file->path));
  }
  return FindLegacyCalendars(services.engine, paths);
}

/// What the files of one scan have in common.
struct FileKind {
  std::map<int, std::string> if_absent;
  std::set<int> not_in_files;
  FileFields fields;
  LegacyCalendar calendar;

  auto operator<=>(const FileKind&) const = default;
};

Result<FileKind> KindOfFile(Services services, const iceberg::Schema& schema, const Slice& slice,
                            const Calendars& calendars) {
  FileKind kind{.if_absent = slice.if_absent,
                .fields = PODIUM_TRY(FindFileFields(services, schema, slice))};
  if (slice.mapping == nullptr) return kind;
  kind.not_in_files = slice.mapping->not_in_files;
  const auto calendar = calendars.find(services.store.EnginePath(slice.file->path));
  if (calendar != calendars.end()) kind.calendar = calendar->second;
  // The schema says which timestamps are instants.
  kind.calendar.has_int96 = false;
  return kind;
}

/// How many rows a scan of its own would leave undecoded, roughly: only whole row groups are.
int64_t SkippableRows(const Slice& slice) {
  const int64_t after = slice.file->record_count - 1 - slice.rows.back();
  return ((slice.rows.front() / kRowGroupRows) + (after / kRowGroupRows)) * kRowGroupRows;
}

/// What `read_parquet` finds the column by. A column that is not to be read gets what no file has.
std::string KeyOf(const iceberg::Field& field, const FileKind& kind) {
  const bool is_read = !kind.not_in_files.contains(field.id);
  if (!kind.fields.by_name) return std::to_string(is_read ? field.id : INT32_MAX / 2 + field.id);
  const auto name = kind.fields.names.find(field.id);
  return sql::QuoteText(is_read && name != kind.fields.names.end()
                            ? name->second.name
                            : Format("\tabsent {}", field.id));
}

class ScanWriter {
 public:
  ScanWriter(Services services, const iceberg::Schema& schema, Positions positions,
             const FileKind& kind, const std::set<int>& looked_up)
      : services_(services), schema_(schema), positions_(positions), looked_up_(looked_up) {
    // The scan's own names keep a user's column from hiding `file_row_number`.
    for (const iceberg::Field& field : schema.fields) {
      const FileNames& names = kind.fields.names;
      const std::string key = KeyOf(field, kind);
      const std::string type = sql::QuoteText(TypeInFile(field, names).ToSql());
      fields_.push_back(
          PODIUM_SQL("{key}: {{name: 'field_{id}', type: {type}, default_value: {if_absent}}}", key,
                     field.id, type, IfAbsentSql(field, kind.if_absent)));
      const std::string value = FromFileType(Format("field_{}", field.id), field, names);
      values_.push_back(kind.not_in_files.contains(field.id)
                            ? value
                            : Rebased(value, EngineType(field.type), kind.calendar));
    }
  }

  [[nodiscard]] std::string Select(std::span<const Slice> slices) const {
    std::string outputs = Outputs(slices);
    if (positions_ == Positions::kInclude) {
      std::string file = JoinEach(slices, ", ", [](const Slice& slice) {
        return std::to_string(int64_t{slice.number} << 32);
      });
      if (slices.size() > 1) file = PODIUM_SQL("[{file}][file_index::BIGINT + 1]", file);
      outputs += PODIUM_SQL(", {file} + file_row_number AS {kPosition}", file, kPosition);
    }
    return SelectFrom(outputs, slices);
  }

  [[nodiscard]] std::string SelectNumbered(const Slice& slice) const {
    const Slice whole = Slice::Whole(*slice.file, 0);
    return SelectFrom("file_row_number, " + Join(values_, ", "), {&whole, 1});
  }

  Result<void> AddPartial(Slices slices, std::vector<std::string>& scans) const {
    // Those with the most rows to skip go last, and get a scan each.
    std::ranges::sort(slices, {}, SkippableRows);
    const std::string has =
        PODIUM_TRY(services_.engine.Define(std::make_shared<RowFilter>(slices)));
    const size_t skipping =
        std::ranges::count_if(slices, [](const Slice& slice) { return SkippableRows(slice) > 0; });
    const size_t together = slices.size() - std::min(skipping, kMostSeparateScans);
    if (together > 0) {
      scans.push_back(Select({slices.data(), together}) +
                      PODIUM_SQL(" WHERE {has}(file_index, file_row_number)", has));
    }
    for (size_t file = together; file < slices.size(); ++file) {
      const RowSet& rows = slices[file].rows;
      scans.push_back(Select({&slices[file], 1}) + PODIUM_SQL(R"(
          WHERE file_row_number BETWEEN {front} AND {back}
            AND {has}({file}::UBIGINT, file_row_number))",
                                                              rows.front(), rows.back(), has,
                                                              file));
    }
    return {};
  }

 private:
  [[nodiscard]] std::string SelectFrom(const std::string& outputs,
                                       std::span<const Slice> slices) const {
    const std::string files = FileListSql(services_.store, slices);
    // Given a schema, DuckDB opens no file to plan, and would take the scan for empty.
    int64_t rows = 0;
    for (const Slice& slice : slices) rows += slice.rows.size();
    return PODIUM_SQL(R"(
        SELECT {outputs}
        FROM read_parquet({files}, hive_partitioning = false, explicit_cardinality = {rows},
                          schema = MAP {{{fields}}}))",
                      outputs, files, rows, Join(fields_, ", "));
  }

  [[nodiscard]] std::string Outputs(std::span<const Slice> slices) const {
    std::vector<std::string> outputs = values_;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const iceberg::Field& field = schema_.fields[i];
      if (looked_up_.contains(field.id)) {
        const std::string by_file = JoinEach(
            slices, ", ", [&](const Slice& slice) { return IfAbsentSql(field, slice.if_absent); });
        const std::string type = EngineType(field.type).ToSql();
        const std::string& output = outputs[i];
        outputs[i] =
            PODIUM_SQL("coalesce({output}, ([{by_file}]::{type}[])[file_index::BIGINT + 1])",
                       output, by_file, type);
      }
      outputs[i] += " AS " + sql::QuoteName(field.name);
    }
    return Join(outputs, ", ");
  }

  Services services_;
  const iceberg::Schema& schema_;
  Positions positions_;
  const std::set<int>& looked_up_;
  std::vector<std::string> fields_;
  std::vector<std::string> values_;
};

}  // namespace

Result<sql::Relation> ParquetScanSql(Services services, const iceberg::Schema& schema,
                                     const Slices& slices, Positions positions) {
  struct Group {
    Slices whole;
    Slices partial;
  };
  std::map<FileKind, Group> groups;
  const std::set<int> looked_up = LookedUpColumns(schema, slices);
  const Calendars calendars = PODIUM_TRY(CalendarsOf(services, schema, slices));
  for (const Slice& slice : slices) {
    if (slice.rows.empty()) continue;
    FileKind kind = PODIUM_TRY(KindOfFile(services, schema, slice, calendars));
    for (const int id : looked_up) kind.if_absent.erase(id);
    Group& group = groups[std::move(kind)];
    (slice.IsWholeFile() ? group.whole : group.partial).push_back(slice);
  }
  if (groups.empty()) {
    std::vector<sql::Column> columns = EngineColumns(schema);
    if (positions == Positions::kInclude) columns.push_back({kPosition, {Kind::kBigInt}});
    return sql::EmptyRelation(columns);
  }
  std::vector<std::string> scans;
  for (const auto& [kind, group] : groups) {
    const ScanWriter writer(services, schema, positions, kind, looked_up);
    if (!group.whole.empty()) scans.push_back(writer.Select(group.whole));
    if (!group.partial.empty()) PODIUM_TRY(writer.AddPartial(group.partial, scans));
  }
  return sql::Relation::Query(Join(scans, " UNION ALL "));
}

Result<std::string> NumberedRowsSql(Services services, const iceberg::Schema& schema,
                                    const Slice& slice) {
  const Calendars calendars = PODIUM_TRY(CalendarsOf(services, schema, {slice}));
  const FileKind kind = PODIUM_TRY(KindOfFile(services, schema, slice, calendars));
  return ScanWriter(services, schema, Positions::kOmit, kind, {}).SelectNumbered(slice);
}

}  // namespace podium::lake
