#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace podium {

/// XXH3. Lakes store these values, so the function can never change.
uint64_t Hash64(std::string_view bytes, uint64_t seed = 0);

/// `Hash64` as 16 hexadecimal digits.
std::string HashHex(std::string_view bytes);

}  // namespace podium
