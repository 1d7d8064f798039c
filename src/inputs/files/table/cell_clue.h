#pragma once

#include <cstddef>
#include <string_view>

namespace podium::files {

/// What one cell says about how its file spells dates and numbers. The dates are
/// listed together, and so are the numbers, because callers take ranges of them.
enum class Clue {
  kEmpty,
  kText,
  kDayFirst,     ///< 25/12/2024
  kMonthFirst,   ///< 12/25/2024
  kEitherOrder,  ///< 01/02/2024
  kPlainDate,    ///< 01/01/2024
  kPoint,        ///< 12.5 or 1,234.56
  kComma,        ///< 12,5 or 1.234,56
  kFaintPoint,   ///< 1.2, which could be a version.
  kFaintComma,   ///< 1,2, which could be a list.
  kEitherMark,   ///< 1.234 or 1,234
  kPlainNumber,  ///< 12 or 1,234,567
  kNumberList,   ///< 1,2,3 or 1.2.3
};

inline constexpr size_t kClueKinds = static_cast<size_t>(Clue::kNumberList) + 1;

Clue ClueOf(std::string_view cell);

}  // namespace podium::files
