#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace podium {

/// Two upper-case digits for each byte.
std::string ToHex(std::string_view bytes);
std::optional<std::string> FromHex(std::string_view digits);

/// The standard alphabet, with or without padding. Nothing if `text` holds any other character.
std::optional<std::string> FromBase64(std::string_view text);

}  // namespace podium
