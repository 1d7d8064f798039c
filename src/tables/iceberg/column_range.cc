#include "tables/iceberg/column_range.h"

#include <cmath>

#include "base/time.h"
#include "tables/iceberg/bounds.h"

namespace podium::iceberg {
namespace {

using Unit = Transform::Kind;

bool IsNan(const Literal& value) {
  const auto* number = std::get_if<double>(&value);
  return number != nullptr && std::isnan(*number);
}

void Narrow(ColumnRange& range, std::optional<Literal> least, std::optional<Literal> greatest) {
  if (least && (!range.least || *least > *range.least)) range.least = std::move(least);
  if (greatest && (!range.greatest || *greatest < *range.greatest)) {
    range.greatest = std::move(greatest);
  }
}

std::optional<Literal> Bound(const std::map<int, std::string>& bounds, const Field& column) {
  const auto found = bounds.find(column.id);
  if (found == bounds.end()) return {};
  Result<Literal> value = DecodeLiteral(column.type, found->second);
  if (!value || IsNan(*value)) return {};
  return *std::move(value);
}

std::optional<int64_t> Count(const std::map<int, int64_t>& counts, const Field& column) {
  const auto found = counts.find(column.id);
  return found == counts.end() ? std::nullopt : std::optional(found->second);
}

/// When the unit of this number begins, counted from 1970.
Micros StartOf(Unit unit, int64_t number) {
  if (unit == Unit::kHour) return number * kHour;
  if (unit == Unit::kDay) return number * kDay;
  const auto months = static_cast<int>(unit == Unit::kYear ? number * 12 : number);
  return kDay * *DaysFromCivil({1970 + (months / 12), 1 + (months % 12), 1});
}

void NarrowToTime(ColumnRange& range, const Type& type, Unit unit, int64_t number) {
  constexpr int64_t kMaxMonths = 8000;
  constexpr int64_t kMaxHours = 8'000'000;
  const bool is_calendar = unit == Unit::kYear || unit == Unit::kMonth;
  // Early writers put times before 1970 one unit late.
  if (number <= 0 || number > (is_calendar ? kMaxMonths : kMaxHours)) return;
  const Micros step = type.kind == Kind::kDate ? kDay : 1;
  Narrow(range, StartOf(unit, number) / step, (StartOf(unit, number + 1) / step) - 1);
}

void NarrowToTruncated(ColumnRange& range, const Literal& start, int width) {
  if (const auto* unscaled = std::get_if<Int128>(&start)) {
    Narrow(range, start, *unscaled + width - 1);
  } else if (const auto* number = std::get_if<int64_t>(&start)) {
    // The least integers wrap around to the greatest.
    const bool may_have_wrapped =
        *number > INT64_MAX - width || (*number > INT32_MAX - width && *number <= INT32_MAX);
    if (!may_have_wrapped) Narrow(range, start, *number + width - 1);
  }
}

void NarrowToPartition(ColumnRange& range, const Type& type, const Transform& transform,
                       const Literal& value) {
  if (std::holds_alternative<std::monostate>(value)) {
    range.may_have_value = range.may_have_nan = false;
    return;
  }
  range.may_have_null = false;
  if (IsNan(value)) {
    range.may_have_value = false;
  } else if (transform.kind == Unit::kIdentity) {
    range.may_have_nan = false;
    Narrow(range, value, value);
  } else if (transform.kind == Unit::kBucket) {
    range.buckets.push_back({transform, value});
  } else if (transform.kind != Unit::kTruncate) {
    NarrowToTime(range, type, transform.kind, std::get<int64_t>(value));
  } else if (type.kind == Kind::kString) {
    Narrow(range, value, std::get<std::string>(value) + '\xff');
  } else {
    NarrowToTruncated(range, value, transform.width);
  }
}

}  // namespace

ColumnRange RangeOf(const Field& column, const TableMetadata& table, const DataFile& file) {
  const std::optional<int64_t> nulls = Count(file.null_counts, column);
  const bool all_null = nulls == file.record_count;
  ColumnRange range{.may_have_null = nulls != 0,
                    .may_have_nan = column.type.IsFloatingPoint() && !all_null &&
                                    Count(file.nan_counts, column) != 0,
                    .may_have_value = !all_null,
                    .least = Bound(file.lower_bounds, column),
                    .greatest = Bound(file.upper_bounds, column)};
  const PartitionSpec* spec = table.FindSpec(file.spec_id);
  for (size_t i = 0; spec != nullptr && i < spec->fields.size(); ++i) {
    const Transform& transform = spec->fields[i].transform;
    if (spec->fields[i].source_id == column.id && transform.kind != Unit::kVoid &&
        transform.Accepts(column.type)) {
      NarrowToPartition(range, column.type, transform, file.partition.at(i));
    }
  }
  return range;
}

}  // namespace podium::iceberg
