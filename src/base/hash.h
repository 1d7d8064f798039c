#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

namespace podium {

/// XXH3. Lakes store these values, so the function can never change.
uint64_t Hash64(std::string_view bytes, uint64_t seed = 0);

/// `Hash64` as 16 hexadecimal digits.
std::string HashHex(std::string_view bytes);

/// Lets a hash table of strings be searched by a view, without a copy.
struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
  using is_avalanching = std::true_type;  ///< Boost's tables then do not mix it again.
};

}  // namespace podium
