#include "tables/iceberg/schema.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/text.h"

namespace podium::iceberg {
namespace {

/// In the order of `Kind`.
constexpr std::array<std::string_view, 17> kTypeNames = {
    "boolean",     "int",    "long", "float", "double", "decimal", "date", "time", "timestamp",
    "timestamptz", "string", "uuid", "fixed", "binary", "struct",  "list", "map"};

const Field* FindAmong(std::span<const Field> fields, int field_id) {
  for (const Field& field : fields) {
    if (field.id == field_id) return &field;
    if (const Field* nested = FindAmong(field.type.fields, field_id)) return nested;
  }
  return nullptr;
}

bool HasAtMostDigits(Int128 value, int digits) {
  Int128 limit = 1;
  for (int i = 0; i < std::min(digits, kMaxDecimalPrecision); ++i) limit *= 10;
  return value > -limit && value < limit;
}

}  // namespace

bool Type::IsNested() const {
  return kind == Kind::kStruct || kind == Kind::kList || kind == Kind::kMap;
}

bool Type::operator==(const Type& that) const {
  return kind == that.kind && precision == that.precision && scale == that.scale &&
         length == that.length && fields == that.fields;
}

const Field* Schema::Find(std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

const Field* Schema::FindById(int field_id) const { return FindAmong(fields, field_id); }

std::string TypeName(const Type& type) {
  const std::string_view word = kTypeNames.at(std::to_underlying(type.kind));
  if (type.kind == Kind::kDecimal) return Format("{}({}, {})", word, type.precision, type.scale);
  if (type.kind == Kind::kFixed) return Format("{}[{}]", word, type.length);
  if (!type.IsNested()) return std::string(word);
  return Format("{}<{}>", word, JoinEach(type.fields, ", ", [&](const Field& field) {
                  return (type.kind == Kind::kStruct ? field.name + ": " : "") +
                         TypeName(field.type);
                }));
}

bool IsValueOf(const Type& type, const Literal& value) {
  if (std::holds_alternative<std::monostate>(value)) return true;
  const auto* integer = std::get_if<int64_t>(&value);
  const auto* unscaled = std::get_if<Int128>(&value);
  const auto* bytes = std::get_if<std::string>(&value);
  switch (type.kind) {
    case Kind::kBoolean:
      return std::holds_alternative<bool>(value);
    case Kind::kInt:
    case Kind::kDate:
      return integer != nullptr && std::in_range<int32_t>(*integer);
    case Kind::kLong:
    case Kind::kTime:
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      return integer != nullptr;
    case Kind::kFloat:
    case Kind::kDouble:
      return std::holds_alternative<double>(value);
    case Kind::kDecimal:
      return unscaled != nullptr && HasAtMostDigits(*unscaled, type.precision);
    case Kind::kString:
    case Kind::kBinary:
      return bytes != nullptr;
    case Kind::kUuid:
      return bytes != nullptr && bytes->size() == kUuidBytes;
    case Kind::kFixed:
      return bytes != nullptr && std::cmp_equal(bytes->size(), type.length);
    default:
      return false;
  }
}

}  // namespace podium::iceberg
