#include "tables/delta/stats.h"

#include <cmath>
#include <optional>

#include "base/time.h"
#include "base/utf8.h"
#include "tables/iceberg/bounds.h"
#include "tables/iceberg/json.h"
#include "tables/lake/types/literal_text.h"

namespace podium::formats::delta {
namespace {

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

}  // namespace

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

}  // namespace podium::formats::delta
