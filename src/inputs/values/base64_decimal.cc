#include "inputs/values/base64_decimal.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <span>

namespace podium::values {
namespace {

constexpr size_t kMaxBytes = 96;
constexpr std::string_view kAlphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// The part of `buffer` that was filled; empty if `text` is not padded base64 that fits.
std::span<uint8_t> DecodeBase64(std::string_view text, std::span<uint8_t> buffer) {
  if (text.size() % 4 != 0 || text.size() / 4 * 3 > buffer.size()) return {};
  for (int padding = 0; padding < 2 && text.ends_with('='); ++padding) text.remove_suffix(1);
  size_t size = 0;
  unsigned bits = 0;
  int pending = 0;
  for (const char c : text) {
    const size_t value = kAlphabet.find(c);
    if (value == std::string_view::npos) return {};
    bits = (bits << 6) | value;
    pending += 6;
    if (pending < 8) continue;
    pending -= 8;
    buffer[size++] = static_cast<uint8_t>(bits >> pending);
  }
  return buffer.first(size);
}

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
  std::array<uint8_t, kMaxBytes> buffer{};
  const std::span<uint8_t> bytes = DecodeBase64(TrimSpaces(text), buffer);
  if (bytes.empty()) return {};
  const bool negative = bytes.front() >= 0x80;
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
