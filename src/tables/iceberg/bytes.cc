#include "tables/iceberg/bytes.h"

#include <algorithm>

namespace podium::iceberg {

std::string ToBigEndian(Int128 value, size_t min_size) {
  std::string bytes = ToLittleEndian(value);
  const bool negative = value < 0;
  const auto top_byte_only_repeats_sign = [&] {
    return bytes.back() == (negative ? '\xff' : '\0') &&
           ((bytes[bytes.size() - 2] & 0x80) != 0) == negative;
  };
  while (bytes.size() > min_size && top_byte_only_repeats_sign()) bytes.pop_back();
  std::ranges::reverse(bytes);
  return bytes;
}

std::optional<Int128> FromBigEndian(std::string_view bytes) {
  if (bytes.empty() || bytes.size() > sizeof(Int128)) return {};
  std::string reversed(bytes.rbegin(), bytes.rend());
  reversed.resize(sizeof(Int128), (bytes.front() & 0x80) != 0 ? '\xff' : '\0');
  return FromLittleEndian<Int128>(reversed);
}

std::string_view FirstCodePoints(std::string_view text, size_t count) {
  for (size_t i = 0; i < text.size(); ++i) {
    const bool starts_one = (text[i] & 0xc0) != 0x80;
    if (starts_one && count-- == 0) return text.substr(0, i);
  }
  return text;
}

uint32_t Murmur3(std::string_view bytes) {
  const auto scramble = [](uint32_t word) {
    return std::rotl(word * 0xcc9e2d51U, 15) * 0x1b873593U;
  };
  const auto length = static_cast<uint32_t>(bytes.size());
  uint32_t hash = 0;
  for (; bytes.size() >= 4; bytes.remove_prefix(4)) {
    hash = (std::rotl(hash ^ scramble(FromLittleEndian<uint32_t>(bytes)), 13) * 5) + 0xe6546b64U;
  }
  std::array<char, 4> tail{};
  std::ranges::copy(bytes, tail.begin());
  hash ^= scramble(std::bit_cast<uint32_t>(tail)) ^ length;
  hash = (hash ^ (hash >> 16)) * 0x85ebca6bU;
  hash = (hash ^ (hash >> 13)) * 0xc2b2ae35U;
  return hash ^ (hash >> 16);
}

}  // namespace podium::iceberg
