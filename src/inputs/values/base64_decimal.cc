#include "inputs/values/base64_decimal.h"

#include <algorithm>
#include <charconv>

#include "base/encoding.h"

namespace podium::values {
namespace {

constexpr size_t kLongestText = 128;

/// digits = digits × factor + addend, on decimal digits that start with the least significant.
void MultiplyAdd(std::string& digits, int factor, int addend) {
  for (size_t i = 0; i < digits.size() || addend > 0; ++i) {
    if (i == digits.size()) digits += '0';
    addend += (digits[i] - '0') * factor;
    digits[i] = static_cast<char>('0' + (addend % 10));
    addend /= 10;
  }
}

std::optional<Number> ParseUnscaled(std::string_view text, int64_t scale, std::string& digits) {
  text = TrimSpaces(text);
  if (text.size() % 4 != 0 || text.size() > kLongestText) return {};
  const std::string bytes = FromBase64(text).value_or("");
  if (bytes.empty()) return {};
  const bool negative = (bytes.front() & 0x80) != 0;
  digits.clear();
  for (const uint8_t byte : bytes) MultiplyAdd(digits, 256, negative ? 0xFF - byte : byte);
  if (negative) MultiplyAdd(digits, 1, 1);
  std::ranges::reverse(digits);
  return Number{.negative = negative, .whole = digits, .exponent = -scale};
}

}  // namespace

std::optional<Number> ParseBase64Decimal(const JsonNode& node, int scale, std::string& scratch) {
  if (node.kind == JsonKind::kString) return ParseUnscaled(node.text, scale, scratch);
  std::string_view value;
  std::string_view own_scale;
  for (const JsonNode& member : node) {
    if (member.key == "value" && member.kind == JsonKind::kString) value = member.text;
    if (member.key == "scale") own_scale = member.text;
  }
  const auto [end, error] = std::from_chars(own_scale.begin(), own_scale.end(), scale);
  if (error != std::errc() || end != own_scale.end()) return {};
  return ParseUnscaled(value, scale, scratch);
}

}  // namespace podium::values
