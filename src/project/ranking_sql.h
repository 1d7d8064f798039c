#pragma once

// What a ranking's expressions name.

#include <string>
#include <string_view>
#include <vector>

#include "project/ranking.h"

namespace podium::project {

/// A history group's third value. It is always null, and has the type of `learn`'s item column.
inline constexpr const char* kItemType = "item_type";

/// A cross is an input that no user wrote: a group's map or list, looked up for one of the item's
/// values. Its SQL names those two, in that order. It is dropped if their types do not match.
inline constexpr std::string_view kCrossMark = "__by__";
inline bool IsCross(const NamedSql& input) { return input.name.contains(kCrossMark); }

/// A name that starts a path, as `item` does in `item.price` and `item['price']`.
struct Reference {
  std::string side;    ///< In lower case.
  std::string member;  ///< As written; empty if the name stands alone.
  size_t offset = 0;
};

/// In order. Keywords are among them, so look only for the sides that you know.
std::vector<Reference> ReferencesIn(std::string_view expression);

/// `side` is in lower case.
bool Reads(std::string_view expression, std::string_view side);

/// One of a ranking's expressions, and the key that holds it.
struct KeyedSql {
  std::string_view key;
  const Sql* sql = nullptr;
};

/// All but `learn`'s weight, crosses and a SELECT under `from`. They point into `spec`.
std::vector<KeyedSql> ExpressionsOf(const RankingSpec& spec);

}  // namespace podium::project
