#pragma once

// How an id shows in text whose structure is unknown.

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace podium::bronze {

bool IsNumber(std::string_view id);

/// Not a number, and at least 8 bytes long. Any other id may also be a quantity or an item's id.
bool IsDistinctive(std::string_view id);

/// `4217.00` gives `4217`. Other text stays as it is.
std::string_view WithoutZeroFraction(std::string_view id);

struct Word {
  std::string_view text;
  std::string_view key;   ///< The JSON key that it is the value of, or empty.
  std::string_view line;  ///< The whole text, of which `text` is a part.
};

using WordTest = std::function<bool(const Word&)>;

/// Whether `test` holds for a whole word of one of these lengths. It also looks behind JSON's and
/// URLs' escapes.
bool HasWord(std::string_view text, const std::set<size_t>& lengths, const WordTest& test);

// The rest is for records that cannot be parsed. `paths` are where their source has its users.

/// Whether an id is plainly the record's user: it is distinctive, or is whole and under such a
/// path.
bool IsUserOfLine(const Word& id, const std::vector<std::string>& paths);

/// Whether it may be: it has the last key of such a path, or no key in a line that shows no user.
bool MayBeUserOfLine(const Word& id, const std::vector<std::string>& paths);

/// Whether the line goes on past the value of such a key.
bool ShowsUser(std::string_view line, const std::vector<std::string>& paths);

}  // namespace podium::bronze
