#pragma once

// How an id shows in text whose structure is unknown.

#include <functional>
#include <set>
#include <string>
#include <string_view>

namespace podium::bronze {

bool IsNumber(std::string_view id);

/// Not a number, and at least 8 bytes long. Any other id may also be a quantity or an item's id.
bool IsDistinctive(std::string_view id);

/// `4217.00` gives `4217`. Other text stays as it is.
std::string_view WithoutZeroFraction(std::string_view id);

struct Word {
  std::string_view text;
  std::string_view key;  ///< The JSON key that it is the value of, or empty.
};

/// Whether `test` holds for a whole word of one of these lengths. It also looks behind JSON's and
/// URLs' escapes.
bool HasWord(std::string_view text, const std::set<size_t>& lengths,
             const std::function<bool(const Word&)>& test);

}  // namespace podium::bronze
