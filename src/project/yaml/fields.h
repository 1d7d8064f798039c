#pragma once

// Reads podium.yaml's values by shape. Text has its variables expanded.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "project/spec.h"
#include "project/yaml/yaml.h"

namespace podium::project {

using Names = std::vector<std::string>;

/// The nearest candidate if one is near, else "LEAD: a, b, c".
std::string Suggest(std::string_view word, const Names& candidates, std::string_view lead);

/// "`key` must be EXPECTED, not a list".
std::unexpected<Error> WrongShape(const Yaml& value, std::string_view expected, std::string hint);

/// No value at all counts as an empty map. `example` shows an entry.
Result<void> ExpectMap(const Yaml& value, std::string_view example);

/// The entries of the map under `key`; none if `map` lacks that key.
Result<std::span<const Yaml>> EntriesOf(const Yaml& map, std::string_view key,
                                        std::string_view example);

/// Also that `map` is a map. `owner` ends the message: "unknown key `x` in OWNER".
Result<void> CheckKeys(const Yaml& map, std::string_view owner, const Names& known);

/// Never null.
Result<const Yaml*> Needed(const Yaml& map, std::string_view key, std::string_view owner,
                           std::string_view example);

/// A list's items; any other value is a list of one.
std::vector<const Yaml*> ItemsOf(const Yaml& value);

/// May be empty, and keeps a bare `null` as that word.
Result<std::string> LiteralOf(const Yaml& value);
Result<Names> LiteralsOf(const Yaml& value);

/// Never empty.
Result<std::string> TextOf(const Yaml& value);

/// One text or a list of at least one.
Result<Names> TextsOf(const Yaml& value);

Result<bool> BoolOf(const Yaml& value);
Result<Sql> SqlOf(const Yaml& value);

/// One of `choices`.
Result<std::string> ChoiceOf(const Yaml& value, const Names& choices);

/// One name or a list, with no name twice.
Result<std::vector<ColumnRef>> ColumnRefsOf(const Yaml& value);

/// `silver.events`, in lower case.
Result<TableName> TableNameOf(const Yaml& value);

/// A local path, as written or from `file://`. Other URLs are errors.
Result<std::string> LocalPathOf(const Yaml& value);

/// Digits alone, up to `limit`.
std::optional<int64_t> ParseCount(std::string_view text, int64_t limit);

/// Sets `target` if `map` has `key`.
template <typename T, typename Target>
Result<void> Read(const Yaml& map, std::string_view key, Result<T> (*parse)(const Yaml&),
                  Target& target) {
  if (const Yaml* value = map.Find(key)) target = PODIUM_TRY(parse(*value));
  return {};
}

}  // namespace podium::project
