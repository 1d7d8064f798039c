#include "base/encoding.h"
#include "base/time.h"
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
  if (type.kind == Kind::kBoolean) return json.Bool();
  if (type.kind == Kind::kInt || type.kind == Kind::kLong) return json.Long();
  if (type.kind == Kind::kFloat) return double{static_cast<float>(json.Double())};
  if (type.kind == Kind::kDouble) return json.Double();
  if (type.IsNested()) return {};

  std::string text = json.String();
  if (type.kind == Kind::kString) return text;
  if (type.kind == Kind::kDecimal) return ParseDecimal(text, type.scale);
  if (type.IsBytes()) return FromHex(type.kind == Kind::kUuid ? ReplaceAll(text, "-", "") : text);
  const std::optional<Micros> at =
      ParseIsoInstant((type.kind == Kind::kTime ? "1970-01-01T" : "") + text);
  if (at && type.kind == Kind::kDate) return FloorDiv(*at, kDay);
  return at;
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
