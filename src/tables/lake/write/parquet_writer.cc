#include "tables/lake/write/parquet_writer.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>

#include "base/memory_budget.h"
#include "base/text.h"
#include "base/time.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/vector.h"
#include "tables/iceberg/bounds.h"

namespace podium::lake {
namespace {

using iceberg::Kind;
using iceberg::Literal;
using sql::QuoteName;

/// Above this DuckDB merges the bounds of row groups wrongly (duckdb#23504).
constexpr int kWidestTrustedDecimal = 18;

template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number number{};
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
  if (problem != std::errc() || end != text.end()) return {};
  return number;
}

template <typename Stored, typename Parsed>
Literal OrNull(const std::optional<Parsed>& value) {
  return value ? Literal(static_cast<Stored>(*value)) : Literal();
}

Literal ParseDecimal(const iceberg::Type& type, std::string_view text) {
  const size_t point = text.find('.');
  const size_t decimals = point == std::string_view::npos ? 0 : text.size() - point - 1;
  if (type.precision > kWidestTrustedDecimal || std::cmp_not_equal(decimals, type.scale)) return {};
  return OrNull<Int128>(ParseNumber<int64_t>(ReplaceAll(text, ".", "")));
}

Literal ParseBound(const iceberg::Type& type, std::string_view text) {
  switch (type.kind) {
    case Kind::kBoolean:
      return text == "1" || text == "true";
    case Kind::kInt:
    case Kind::kLong:
      return OrNull<int64_t>(ParseNumber<int64_t>(text));
    case Kind::kFloat:
      return OrNull<double>(ParseNumber<float>(text));
    case Kind::kDouble:
      return OrNull<double>(ParseNumber<double>(text));
    case Kind::kDecimal:
      return ParseDecimal(type, text);
    case Kind::kDate:
      return OrNull<int64_t>(ParseIsoInstant(text).transform([](Micros at) { return at / kDay; }));
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      return OrNull<int64_t>(ParseIsoInstant(text));
    case Kind::kString:
      return std::string(text);
    default:
      return {};
  }
}

/// Turns what DuckDB reports of a top-level primitive column, all of it text, into Iceberg's
/// counts and bounds. Whatever is in doubt is left out: a missing bound only costs a read.
void RecordColumnStats(const iceberg::Field& field,
                       std::map<std::string_view, std::string_view> reported,
                       iceberg::DataFile& file) {
  file.value_counts[field.id] = file.record_count;
  if (const auto bytes = ParseNumber<int64_t>(reported["column_size_bytes"])) {
    file.column_sizes[field.id] = *bytes;
  }
  if (const auto nulls = ParseNumber<int64_t>(reported["null_count"])) {
    file.null_counts[field.id] = *nulls;
  }
  if (reported["has_nan"] == "true") return;
  if (reported["has_nan"] == "false") file.nan_counts[field.id] = 0;
  if (!reported.contains("min") || !reported.contains("max")) return;

  const Literal least = ParseBound(field.type, reported["min"]);
  const Literal greatest = ParseBound(field.type, reported["max"]);
  if (least.index() != 0 && greatest.index() != 0) iceberg::SetBounds(file, field, least, greatest);
}

constexpr int kRowGroupRows = 122'880;

/// Rows that a thread gathers before it deals them out to files. With many files open it takes
/// more to fill useful row groups.
constexpr int kRowsDealtToManyFiles = 1'000'000;

std::string FieldIds(const std::vector<iceberg::Field>& fields, std::string own_id) {
  std::vector<std::string> entries;
  if (!own_id.empty()) entries.push_back("__duckdb_field_id: " + std::move(own_id));
  for (const iceberg::Field& field : fields) {
    const std::string id = std::to_string(field.id);
    entries.push_back(QuoteName(field.name) + ": " +
                      (field.type.fields.empty() ? id : FieldIds(field.type.fields, id)));
  }
  return "{" + Join(entries, ", ") + "}";
}

std::string CopyStatement(const ParquetJob& job) {
  // Level 1 writes a quarter faster than the default, for files a few percent larger.
  const char* const level = job.compression == "zstd" ? ", COMPRESSION_LEVEL 1" : "";
  const std::string field_ids = FieldIds(job.schema.fields, "");
  const int64_t bytes = MostRowGroupBytes();
  const std::string options =
      PODIUM_SQL(R"(
      FORMAT parquet, COMPRESSION {compression}{level}, FIELD_IDS {field_ids},
      ROW_GROUP_SIZE {kRowGroupRows}, ROW_GROUP_SIZE_BYTES '{bytes}B', RETURN_STATS)",
                 sql::QuoteText(job.compression), level, field_ids, kRowGroupRows, bytes);
  const std::string path = sql::QuoteText(job.folder + "/" + job.prefix);
  if (job.one_ordered_file)
    return PODIUM_SQL("COPY ({query}) TO {path} ({options})", job.query, path, options);
  if (job.group_by.empty()) {
    // A folder of its own would cost a small write as much as its file does.
    const std::string folder = sql::QuoteText(job.folder);
    const std::string pattern = sql::QuoteText(job.prefix + "-{i}");
    return PODIUM_SQL(R"(
        COPY ({query}) TO {folder}
        ({options}, FILE_SIZE_BYTES '256MB', FILENAME_PATTERN {pattern}, OVERWRITE_OR_IGNORE))",
                      job.query, folder, options, pattern);
  }
  return PODIUM_SQL(R"(
      COPY (SELECT *, {group_by} AS podium_file_group FROM ({query}))
      TO {path} ({options}, PARTITION_BY podium_file_group))",
                    job.group_by, job.query, path, options);
}

std::map<std::string_view, std::string_view> TextMap(const sql::Vector& maps, size_t row) {
  std::map<std::string_view, std::string_view> entries;
  if (maps.IsNull(row)) return entries;
  const auto [offset, length] = maps.Items(row);
  for (size_t i = offset; i < offset + length; ++i) {
    if (!maps.child(1).IsNull(i)) entries[maps.child(0).Text(i)] = maps.child(1).Text(i);
  }
  return entries;
}

WrittenFile ReadReport(const sql::Batch& batch, size_t row,
                       const std::map<std::string, const iceberg::Field*, std::less<>>& fields) {
  enum { kPath, kRows, kBytes, kFooterBytes, kStats, kGroup };
  WrittenFile written{.local_path = std::string(batch[kPath].Text(row))};
  written.file.record_count = static_cast<int64_t>(batch[kRows].Integer(row));
  written.file.size_bytes = static_cast<int64_t>(batch[kBytes].Integer(row));
  for (const auto& [name, group] : TextMap(batch[kGroup], row)) {
    written.group = std::stoi(std::string(group));
  }
  const auto [offset, length] = batch[kStats].Items(row);
  for (size_t i = offset; i < offset + length; ++i) {
    const auto field = fields.find(batch[kStats].child(0).Text(i));
    if (field == fields.end()) continue;
    RecordColumnStats(*field->second, TextMap(batch[kStats].child(1), i), written.file);
  }
  return written;
}

}  // namespace

int64_t MostRowGroupBytes() {
  // Each thread holds a row group several times over while it encodes it, and none of that spills.
  // One of long rows may be nearly twice this size, since it grows by a batch at a time.
  constexpr int64_t kRowGroupsPerThread = 16;
  const int64_t per_thread = MemoryLimit().value_or(INT64_MAX) / ThreadsWithinLimit();
  return std::min<int64_t>(per_thread / kRowGroupsPerThread, 128'000'000);
}

Result<std::vector<WrittenFile>> WriteParquet(sql::Engine& engine, const ParquetJob& job) {
  std::map<std::string, const iceberg::Field*, std::less<>> fields;
  for (const iceberg::Field& field : job.schema.fields) fields[QuoteName(field.name)] = &field;

  PODIUM_TRY(engine.Set("preserve_insertion_order", "false"));
  if (!job.group_by.empty()) {
    const int gathered_rows = job.many_groups ? kRowsDealtToManyFiles : kRowGroupRows;
    PODIUM_TRY(engine.Set("partitioned_write_max_open_files", "512"));
    PODIUM_TRY(engine.Set("partitioned_write_flush_threshold", std::to_string(gathered_rows)));
  }
  std::vector<WrittenFile> files;
  PODIUM_TRY(engine.ForEachBatch(CopyStatement(job), [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      if (batch[1].Integer(row) > 0) files.push_back(ReadReport(batch, row, fields));
    }
  }));
  return files;
}

}  // namespace podium::lake
