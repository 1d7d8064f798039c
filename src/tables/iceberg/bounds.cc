#include "tables/iceberg/bounds.h"

#include <cmath>

#include "base/text.h"
#include "base/time.h"
#include "tables/iceberg/bytes.h"

namespace podium::iceberg {
namespace {

enum class End { kLower, kUpper };

std::optional<Literal> Decode(const Type& type, std::string_view bytes) {
  const bool narrow = bytes.size() == 4;
  const bool wide = bytes.size() == 8;
  if (type.kind == Kind::kDecimal) return FromBigEndian(bytes);
  if (type.kind == Kind::kBoolean && bytes.size() == 1) return bytes[0] != 0;
  if (type.IsFloatingPoint() && narrow) return double{FromLittleEndian<float>(bytes)};
  if (type.IsFloatingPoint() && wide) return FromLittleEndian<double>(bytes);
  if (type.IsInteger() && wide) return FromLittleEndian<int64_t>(bytes);
  if (type.IsInteger() && narrow && type.kind != Kind::kTime) {
    // Format version 3 lets a date become a timestamp.
    const int64_t unit = type.IsTimestamp() ? kDay : 1;
    int64_t number = 0;
    if (!__builtin_mul_overflow(FromLittleEndian<int32_t>(bytes), unit, &number)) return number;
  }
  if (!type.IsBytes() || (type.kind == Kind::kUuid && bytes.size() != kUuidBytes)) return {};
  return std::string(bytes);
}

/// The character after the one in `encoded`; nothing after the last.
std::optional<std::string> NextCharacter(std::string encoded) {
  if (encoded == "\x7f") return "\u0080";
  if (encoded == "\u07ff") return "\u0800";
  if (encoded == "\ud7ff") return "\ue000";  // The surrogates lie between.
  if (encoded == "\uffff") return "\U00010000";
  if (encoded == "\U0010ffff") return {};
  size_t last = encoded.size() - 1;
  for (; last > 0 && encoded[last] == '\xbf'; --last) encoded[last] = '\x80';
  ++encoded[last];
  return encoded;
}

/// The least short string that is above everything that starts with `prefix`.
std::optional<std::string> RoundUpText(std::string_view prefix) {
  for (size_t kept = kBoundLength; kept-- > 0;) {
    const std::string_view head = FirstCodePoints(prefix, kept);
    if (auto next = NextCharacter(std::string(prefix.substr(head.size())))) {
      return std::string(head) + *next;
    }
    prefix = head;
  }
  return {};
}

std::optional<std::string> RoundUpBytes(std::string prefix) {
  while (prefix.ends_with('\xff')) prefix.pop_back();
  if (prefix.empty()) return {};
  ++prefix.back();
  return prefix;
}

std::optional<std::string> EncodeBound(const Type& type, const Literal& value, End end) {
  if (std::holds_alternative<std::monostate>(value)) return {};
  if (const auto* number = std::get_if<double>(&value)) {
    if (std::isnan(*number)) return {};
    if (*number == 0) return EncodeLiteral(type, end == End::kLower ? -0.0 : 0.0);
  }
  std::string bytes = EncodeLiteral(type, value);
  if (type.kind != Kind::kString && type.kind != Kind::kBinary) return bytes;
  const bool is_text = type.kind == Kind::kString;
  std::string prefix =
      bytes.substr(0, is_text ? FirstCodePoints(bytes, kBoundLength).size() : kBoundLength);
  if (end == End::kLower || prefix.size() == bytes.size()) return prefix;
  return is_text ? RoundUpText(prefix) : RoundUpBytes(prefix);
}

void Store(std::map<int, std::string>& bounds, int field_id, std::optional<std::string> bound) {
  bounds.erase(field_id);
  if (bound) bounds.emplace(field_id, *std::move(bound));
}

}  // namespace

std::string EncodeLiteral(const Type& type, const Literal& value) {
  PODIUM_CHECK(!type.IsNested());
  if (const auto* flag = std::get_if<bool>(&value)) return ToLittleEndian(*flag);
  if (const auto* unscaled = std::get_if<Int128>(&value)) return ToBigEndian(*unscaled);
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return type.Is32Bit() ? ToLittleEndian(static_cast<int32_t>(*integer))
                          : ToLittleEndian(*integer);
  }
  if (const auto* number = std::get_if<double>(&value)) {
    return type.Is32Bit() ? ToLittleEndian(static_cast<float>(*number)) : ToLittleEndian(*number);
  }
  return std::get<std::string>(value);
}

Result<Literal> DecodeLiteral(const Type& type, std::string_view bytes) {
  if (std::optional<Literal> value = Decode(type, bytes)) return *std::move(value);
  return Fail(Code::kCorrupt, Format("a value of type {} cannot have a length of {}",
                                     TypeName(type), bytes.size()));
}

void SetBounds(DataFile& file, const Field& field, const Literal& least, const Literal& greatest) {
  Store(file.lower_bounds, field.id, EncodeBound(field.type, least, End::kLower));
  Store(file.upper_bounds, field.id, EncodeBound(field.type, greatest, End::kUpper));
}

}  // namespace podium::iceberg
