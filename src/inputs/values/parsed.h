#pragma once

#include <expected>
#include <string_view>

namespace podium::values {

/// A value, or why some text is not one. The reason, which it does not own, completes
/// "X is not a long: …", and is empty where there is nothing to add.
template <typename T>
using Parsed = std::expected<T, std::string_view>;

inline std::unexpected<std::string_view> Refuse(std::string_view why = {}) {
  return std::unexpected(why);
}

inline constexpr std::string_view kOutOfRange = "it is out of range";

}  // namespace podium::values
