#include "tables/iceberg/schema.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/text.h"

namespace podium::iceberg {
namespace {

const Field* FindAmong(std::span<const Field> fields, int field_id) {
  for (const Field& field : fields) {
    if (field.id == field_id) return &field;
    if (const Field* nested = FindAmong(field.type.fields, field_id)) return nested;
  }
  return nullptr;
}

std::string NestedTypeName(std::string_view word, const Type& type) {
  std::vector<std::string> parts;
  parts.reserve(type.fields.size());
  for (const Field& field : type.fields) {
    parts.push_back((type.kind == Kind::kStruct ? field.name + ": " : "") + TypeName(field.type));
  }
  return Format("{}<{}>", word, Join(parts, ", "));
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
  switch (type.kind) {
    case Kind::kBoolean:
      return "boolean";
    case Kind::kInt:
      return "int";
    case Kind::kLong:
      return "long";
    case Kind::kFloat:
      return "float";
    case Kind::kDouble:
      return "double";
    case Kind::kDecimal:
      return Format("decimal({}, {})", type.precision, type.scale);
    case Kind::kDate:
      return "date";
    case Kind::kTime:
      return "time";
    case Kind::kTimestamp:
      return "timestamp";
    case Kind::kTimestampTz:
      return "timestamptz";
    case Kind::kString:
      return "string";
    case Kind::kUuid:
      return "uuid";
    case Kind::kFixed:
      return Format("fixed[{}]", type.length);
    case Kind::kBinary:
      return "binary";
    case Kind::kStruct:
      return NestedTypeName("struct", type);
    case Kind::kList:
      return NestedTypeName("list", type);
    case Kind::kMap:
      return NestedTypeName("map", type);
  }
  std::unreachable();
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
