#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/decimal.h"
#include "base/encoding.h"

namespace podium::iceberg {

static_assert(std::endian::native == std::endian::little);

template <typename T>
std::string ToLittleEndian(T value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
  return {bytes.data(), bytes.size()};
}

/// `bytes` holds at least a `T`.
template <typename T>
T FromLittleEndian(std::string_view bytes) {
  std::array<char, sizeof(T)> stored{};
  bytes.copy(stored.data(), stored.size());
  return std::bit_cast<T>(stored);
}

/// Two's complement in the fewest bytes that hold it, but at least `min_size`, which is 1 to 16.
std::string ToBigEndian(Int128 value, size_t min_size = 1);

/// Nothing unless there are 1 to 16 bytes.
std::optional<Int128> FromBigEndian(std::string_view bytes);

/// The first `count` code points of UTF-8 text.
std::string_view FirstCodePoints(std::string_view text, size_t count);

/// 32-bit Murmur3, x86 variant, seeded with 0.
uint32_t Murmur3(std::string_view bytes);

}  // namespace podium::iceberg
