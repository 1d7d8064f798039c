#include "tables/delta/commit.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/hash.h"
#include "base/text.h"
#include "base/time.h"
#include "tables/delta/schema.h"
#include "tables/formats/common.h"
#include "tables/iceberg/bounds.h"
#include "tables/iceberg/json.h"
#include "tables/iceberg/schema.h"
#include "tables/lake/read/deletion_vector.h"
#include "tables/lake/slice.h"
#include "tables/lake/types/types.h"

namespace podium::formats::delta {
namespace {

using iceberg::JsonObject;
using iceberg::JsonString;
using iceberg::Kind;

enum class End { kLower, kUpper };

/// The days of the years 1600 to 9998. Readers disagree on the calendar before them.
bool IsPlainDay(int64_t days) { return days >= -135'140 && days < 2'932'532; }

/// Bounds are in milliseconds, so they are rounded outwards.
std::optional<std::string> InstantJson(Kind kind, Micros instant, End end) {
  if (!IsPlainDay(FloorDiv(instant, kDay))) return {};
  const int64_t millis = FloorDiv(instant + (end == End::kUpper ? 999 : 0), 1000);
  const int64_t seconds = FloorDiv(millis, 1000);
  std::string text = FormatInstant(seconds * kSecond);
  text.pop_back();
  return Format("\"{}.{:03}{}\"", text, millis - (seconds * 1000),
                kind == Kind::kTimestampTz ? "Z" : "");
}

std::optional<std::string> BoundJson(const iceberg::Field& field, const iceberg::DataFile& file,
                                     End end) {
  const auto& bounds = end == End::kLower ? file.lower_bounds : file.upper_bounds;
  if (field.type.IsNested() || !bounds.contains(field.id)) return {};
  const Result<iceberg::Literal> value = iceberg::DecodeLiteral(field.type, bounds.at(field.id));
  if (!value) return {};
  switch (field.type.kind) {
    case Kind::kFloat:
    case Kind::kDouble: {
      // Delta sorts NaN above all numbers, and Iceberg's bounds leave it out.
      const auto nans = file.nan_counts.find(field.id);
      if (nans == file.nan_counts.end() || nans->second != 0) return {};
      if (!std::isfinite(std::get<double>(*value))) return {};
      return lake::LiteralText(field.type, *value);
    }
    case Kind::kInt:
    case Kind::kLong:
    case Kind::kDecimal:
      return lake::LiteralText(field.type, *value);
    case Kind::kDate:
      if (!IsPlainDay(std::get<int64_t>(*value))) return {};
      return iceberg::JsonString(lake::LiteralText(field.type, *value));
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      return InstantJson(field.type.kind, std::get<int64_t>(*value), end);
    case Kind::kString: {
      const auto& text = std::get<std::string>(*value);
      if (!IsUtf8(text)) return {};
      return iceberg::JsonString(text);
    }
    default:
      return {};
  }
}

/// A file's Iceberg counts and bounds as Delta's `stats`. What Delta's readers might take for a
/// narrower range is left out.
std::string StatsJson(const iceberg::Schema& schema, const lake::Slice& slice) {
  const iceberg::DataFile& file = *slice.file;
  iceberg::JsonObject least;
  iceberg::JsonObject greatest;
  iceberg::JsonObject nulls;
  for (const iceberg::Field& field : schema.fields) {
    const std::optional<std::string> lower = BoundJson(field, file, End::kLower);
    const std::optional<std::string> upper = BoundJson(field, file, End::kUpper);
    if (lower && upper) {
      least.Raw(field.name, *lower);
      greatest.Raw(field.name, *upper);
    }
    if (!field.type.IsNested() && file.null_counts.contains(field.id)) {
      nulls.Number(field.name, file.null_counts.at(field.id));
    }
  }
  iceberg::JsonObject stats;
  stats.Number("numRecords", file.record_count).Raw("minValues", least.Close());
  stats.Raw("maxValues", greatest.Close()).Raw("nullCount", nulls.Close());
  if (!slice.IsWholeFile()) stats.Bool("tightBounds", false);
  return stats.Close();
}

/// No other engine knows this writer feature, so none writes to the table or vacuums it.
constexpr const char* kReadOnlyFeature = "podiumReadOnly";

constexpr const char* kVectorsFeature = "deletionVectors";

/// A tag that tells whether a file's deletes have changed, without reading its vector.
constexpr const char* kDeletesTag = "podium.deletes";

std::string Line(std::string_view action, const std::string& json) {
  return JsonObject().Raw(action, json).Close() + "\n";
}

bool HasLocalTime(const iceberg::Field& field) {
  return field.type.kind == iceberg::Kind::kTimestamp ||
         std::ranges::any_of(field.type.fields, HasLocalTime);
}

/// Asks no more of readers than the table has needed so far.
std::set<std::string> ReaderFeatures(const State& shown, const iceberg::Schema& schema,
                                     const lake::Slices& live) {
  std::set<std::string> features = shown.protocol.reader_features;
  if (std::ranges::any_of(schema.fields, HasLocalTime)) features.insert("timestampNtz");
  if (!std::ranges::all_of(live, &lake::Slice::IsWholeFile)) features.insert(kVectorsFeature);
  return features;
}

std::string ProtocolJson(std::set<std::string> features) {
  JsonObject json;
  json.Number("minReaderVersion", features.empty() ? 1 : 3).Number("minWriterVersion", 7);
  if (!features.empty()) json.Raw("readerFeatures", iceberg::JsonArray(features, JsonString));
  features.insert(kReadOnlyFeature);
  return json.Raw("writerFeatures", iceberg::JsonArray(features, JsonString)).Close();
}

Result<std::string> TableActions(const State& shown, const lake::Table& table,
                                 const lake::Slices& live, int64_t now_ms) {
  const std::set<std::string> features = ReaderFeatures(shown, table.schema(), live);
  const bool protocol_changes = shown.version < 0 || features != shown.protocol.reader_features;
  std::string actions = protocol_changes ? Line("protocol", ProtocolJson(features)) : "";

  const std::string schema = PODIUM_TRY(SchemaString(table.schema().fields));
  const std::string description = lake::ValueOf(table.metadata().properties, "comment");
  if (!protocol_changes && schema == shown.metadata.schema &&
      description == shown.metadata.description) {
    return actions;
  }
  JsonObject configuration;
  if (features.contains(kVectorsFeature))
    configuration.String("delta.enableDeletionVectors", "true");
  JsonObject json;
  json.String("id", table.metadata().uuid).String("name", table.name().name);
  if (!description.empty()) json.String("description", description);
  json.Raw("format", R"({"provider":"parquet","options":{}})").String("schemaString", schema);
  json.Raw("partitionColumns", "[]").Raw("configuration", configuration.Close());
  return actions + Line("metaData", json.Number("createdTime", now_ms).Close());
}

JsonObject FileAction(std::string_view path, int64_t size_bytes, bool changes_rows) {
  JsonObject json;
  json.String("path", EncodePath(path)).Raw("partitionValues", "{}").Number("size", size_bytes);
  return json.Bool("dataChange", changes_rows);
}

std::string FileActions(const State& shown, const lake::Table& table, const lake::Slices& live,
                        bool changes_rows, int64_t now_ms, VectorFile& vectors) {
  std::multimap<std::string_view, const File*> leaving;
  for (const auto& [key, file] : shown.files) leaving.emplace(file.path, &file);
  std::string added;
  for (const lake::Slice& slice : live) {
    const iceberg::DataFile& file = *slice.file;
    const std::string_view path =
        PathUnder(table.metadata().location, file.path).value_or(file.path);
    const lake::RowSet deleted = slice.OtherRows();
    const std::string blob = deleted.empty() ? "" : lake::EncodeDeletionVector(deleted);
    const std::string tag = deleted.empty() ? "" : HashHex(blob);
    const auto before = leaving.find(path);
    if (leaving.count(path) == 1 && lake::ValueOf(before->second->tags, kDeletesTag) == tag) {
      leaving.erase(before);
      continue;
    }
    JsonObject add = FileAction(path, file.size_bytes, changes_rows);
    add.Number("modificationTime", now_ms).String("stats", StatsJson(table.schema(), slice));
    if (!deleted.empty()) {
      add.Raw("tags", JsonObject().String(kDeletesTag, tag).Close());
      add.Raw("deletionVector", vectors.Add(blob, deleted.size()).ToJson());
    }
    added += Line("add", add.Close());
  }
  std::string removed;
  for (const auto& [path, file] : leaving) {
    JsonObject remove = FileAction(path, file->size_bytes, changes_rows);
    remove.Number("deletionTimestamp", now_ms).Bool("extendedFileMetadata", true);
    if (file->vector) remove.Raw("deletionVector", file->vector->ToJson());
    removed += Line("remove", remove.Close());
  }
  return removed + added;
}

}  // namespace

Result<std::string> CommitActions(const State& shown, const lake::Table& table,
                                  const std::string& stamp, bool changes_rows,
                                  VectorFile& vectors) {
  lake::Slices live = PODIUM_TRY(table.contents())->live;
  std::erase_if(live, [](const lake::Slice& slice) { return slice.rows.empty(); });
  const int64_t now_ms = WallClock() / 1000;
  JsonObject info;
  info.Number("timestamp", now_ms).String("operation", changes_rows ? "WRITE" : "OPTIMIZE");
  info.Raw("operationParameters", "{}").String("engineInfo", "Podium").String(kStampKey, stamp);
  return Line("commitInfo", info.Close()) + PODIUM_TRY(TableActions(shown, table, live, now_ms)) +
         FileActions(shown, table, live, changes_rows, now_ms, vectors);
}

}  // namespace podium::formats::delta
