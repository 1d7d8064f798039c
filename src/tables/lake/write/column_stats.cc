#include "tables/lake/write/column_stats.h"

#include <charconv>
#include <optional>

#include "base/text.h"
#include "base/time.h"
#include "tables/iceberg/bounds.h"

namespace podium::lake {
namespace {

using iceberg::Kind;
using iceberg::Literal;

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

}  // namespace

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

}  // namespace podium::lake
