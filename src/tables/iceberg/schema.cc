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

bool Type::IsInteger() const {
  return kind == Kind::kInt || kind == Kind::kLong ||
         (kind >= Kind::kDate && kind <= Kind::kTimestampTz);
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
  if (std::holds_alternative<bool>(value)) return type.kind == Kind::kBoolean;
  if (std::holds_alternative<double>(value)) return type.IsFloatingPoint();
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return type.IsInteger() && (!type.Is32Bit() || std::in_range<int32_t>(*integer));
  }
  if (const auto* unscaled = std::get_if<Int128>(&value)) {
    return type.kind == Kind::kDecimal && HasAtMostDigits(*unscaled, type.precision);
  }
  const auto* bytes = std::get_if<std::string>(&value);
  if (bytes == nullptr) return true;
  if (type.kind == Kind::kUuid) return bytes->size() == kUuidBytes;
  return type.kind == Kind::kFixed ? std::cmp_equal(bytes->size(), type.length) : type.IsBytes();
}

}  // namespace podium::iceberg
