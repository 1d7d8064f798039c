#pragma once

#include <string>
#include <string_view>

namespace podium::http {

/// Encodes all but letters, digits, `-._~` and the characters in `kept`, which cannot hold `%`.
std::string PercentEncode(std::string_view text, std::string_view kept = "");

/// A `%` that two hexadecimal digits do not follow stays as it is.
std::string PercentDecode(std::string_view text);

}  // namespace podium::http
