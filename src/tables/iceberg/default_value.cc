#include "base/time.h"
#include "tables/iceberg/bytes.h"
#include "tables/iceberg/schema_json.h"

namespace podium::iceberg {
namespace {

std::optional<Int128> ParseDecimal(std::string_view text, int scale) {
  const bool negative = text.starts_with('-');
  std::vector<std::string> parts = Split(text.substr(negative ? 1 : 0), ".");
  if (parts.size() == 1) parts.emplace_back();
  if (parts.size() != 2 || parts[0].empty() || std::cmp_greater(parts[1].size(), scale)) return {};
  parts[1].resize(scale, '0');
  Int128 unscaled = 0;
  for (const char digit : parts[0] + parts[1]) {
    if (digit < '0' || digit > '9' || __builtin_mul_overflow(unscaled, 10, &unscaled) ||
        __builtin_add_overflow(unscaled, digit - '0', &unscaled)) {
      return {};
    }
  }
  return negative ? -unscaled : unscaled;
}

std::optional<Literal> ReadValue(const Type& type, const Json& json) {
  switch (type.kind) {
    case Kind::kBoolean:
      return json.Bool();
    case Kind::kInt:
    case Kind::kLong:
      return json.Long();
    case Kind::kFloat:
      return double{static_cast<float>(json.Double())};
    case Kind::kDouble:
      return json.Double();
    case Kind::kDecimal:
      return ParseDecimal(json.String(), type.scale);
    case Kind::kDate:
      return ParseIsoInstant(json.String()).transform([](Micros at) { return FloorDiv(at, kDay); });
    case Kind::kTime:
      return ParseIsoInstant("1970-01-01T" + json.String());
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      return ParseIsoInstant(json.String());
    case Kind::kString:
      return json.String();
    case Kind::kUuid:
      return FromHex(ReplaceAll(json.String(), "-", ""));
    case Kind::kFixed:
    case Kind::kBinary:
      return FromHex(json.String());
    default:
      return {};
  }
}

}  // namespace

Literal ReadDefaultValue(const Field& field, const Json& json) {
  if (!json.exists()) return {};
  std::optional<Literal> value = ReadValue(field.type, json);
  if (value && IsValueOf(field.type, *value)) return *std::move(value);
  json.Reject(
      {Code::kUnsupported, Format("the initial default {} of `{}`, a {}, is not supported",
                                  Abbreviate(json.Dump(), 60), field.name, TypeName(field.type))});
  return {};
}

}  // namespace podium::iceberg
