#include <array>
#include <charconv>

#include "base/text.h"
#include "base/time.h"
#include "tables/iceberg/bytes.h"
#include "tables/iceberg/partition.h"

namespace podium::iceberg {
namespace {

/// In the order of `Transform::Kind`.
constexpr std::array<std::string_view, 8> kNames = {"identity", "bucket", "truncate", "year",
                                                    "month",    "day",    "hour",     "void"};

bool HasWidth(Transform::Kind kind) {
  return kind == Transform::Kind::kBucket || kind == Transform::Kind::kTruncate;
}

/// Reads `[16]`; gives 0 for anything else.
int ParseWidth(std::string_view text) {
  if (!text.starts_with('[') || !text.ends_with(']')) return 0;
  int width = 0;
  return std::from_chars(&text[1], &text.back(), width).ptr == &text.back() ? width : 0;
}

int64_t Bucket(const Literal& value, int count) {
  uint32_t hash = 0;
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    hash = Murmur3(ToLittleEndian(*integer));
  } else if (const auto* unscaled = std::get_if<Int128>(&value)) {
    hash = Murmur3(ToBigEndian(*unscaled));
  } else {
    hash = Murmur3(std::get<std::string>(value));
  }
  return (hash & 0x7fffffffU) % count;
}

Int128 RoundDown(Int128 value, int width) { return value - (((value % width) + width) % width); }

// The least integers wrap around, as they do in the reference implementation.
Literal Truncate(const Type& source, const Literal& value, int width) {
  switch (source.kind) {
    case Kind::kInt:
      return int64_t{static_cast<int32_t>(RoundDown(std::get<int64_t>(value), width))};
    case Kind::kLong:
      return static_cast<int64_t>(RoundDown(std::get<int64_t>(value), width));
    case Kind::kDecimal:
      return RoundDown(std::get<Int128>(value), width);
    case Kind::kString:
      return std::string(FirstCodePoints(std::get<std::string>(value), width));
    default:
      return std::get<std::string>(value).substr(0, width);
  }
}

int64_t Days(const Type& source, const Literal& value) {
  const int64_t count = std::get<int64_t>(value);
  return source.kind == Kind::kDate ? count : FloorDiv(count, kDay);
}

int64_t Months(const Type& source, const Literal& value) {
  const CivilDate date = CivilFromDays(Days(source, value));
  return ((int64_t{date.year} - 1970) * 12) + date.month - 1;
}

}  // namespace

Result<Transform> Transform::Parse(std::string_view text) {
  const std::string lowered = ToLower(text);
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (!lowered.starts_with(kNames[i])) continue;
    const std::string_view rest = text.substr(kNames[i].size());
    Transform transform{.kind = static_cast<Kind>(i), .width = ParseWidth(rest)};
    if (HasWidth(transform.kind) ? transform.width > 0 : rest.empty()) return transform;
  }
  return Fail(
      Code::kUnsupported,
      Format("the partition transform `{}` is not supported", Abbreviate(text, 60)),
      "the transforms are identity, bucket[N], truncate[N], year, month, day, hour and void");
}

std::string Transform::ToString() const {
  if (kind == Kind::kUnknown) return spelling;
  const std::string_view name = kNames[static_cast<size_t>(kind)];
  return HasWidth(kind) ? Format("{}[{}]", name, width) : std::string(name);
}

bool Transform::Accepts(const Type& source) const {
  using enum iceberg::Kind;
  if (kind == Kind::kUnknown || source.IsNested() || (HasWidth(kind) && width <= 0)) return false;
  switch (kind) {
    case Kind::kBucket:
      return source.kind != kBoolean && !source.IsFloatingPoint();
    case Kind::kTruncate:
      return source.kind == kInt || source.kind == kLong || source.kind == kDecimal ||
             source.kind == kString || source.kind == kBinary;
    case Kind::kYear:
    case Kind::kMonth:
    case Kind::kDay:
      return source.kind == kDate || source.IsTimestamp();
    case Kind::kHour:
      return source.IsTimestamp();
    default:
      return true;
  }
}

Type Transform::ResultType(const Type& source) const {
  if (kind == Kind::kIdentity || kind == Kind::kTruncate || kind == Kind::kVoid) return source;
  return {.kind = kind == Kind::kDay ? iceberg::Kind::kDate : iceberg::Kind::kInt};
}

Literal Transform::Apply(const Type& source, const Literal& value) const {
  if (std::holds_alternative<std::monostate>(value)) return {};
  switch (kind) {
    case Kind::kIdentity:
      return value;
    case Kind::kBucket:
      return Bucket(value, width);
    case Kind::kTruncate:
      return Truncate(source, value, width);
    case Kind::kYear:
      return FloorDiv(Months(source, value), 12);
    case Kind::kMonth:
      return Months(source, value);
    case Kind::kDay:
      return Days(source, value);
    case Kind::kHour:
      return int64_t{static_cast<int32_t>(FloorDiv(std::get<int64_t>(value), podium::kHour))};
    case Kind::kVoid:
    case Kind::kUnknown:
      return {};
  }
  std::unreachable();
}

}  // namespace podium::iceberg
