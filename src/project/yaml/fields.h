#pragma once

// Reads podium.yaml's values by shape. Text has its variables expanded.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "project/spec.h"
#include "project/yaml/yaml.h"

namespace podium::project {

using Names = std::vector<std::string>;

/// Ignores case. Null if there is none.
const std::string* FindName(const Names& names, std::string_view name);

/// The nearest candidate if one is near, else "LEAD: a, b, c".
std::string Suggest(std::string_view word, const Names& candidates, std::string_view lead);

/// "`key` must be EXPECTED, not a list".
std::unexpected<Error> WrongShape(const Yaml& value, std::string_view expected, std::string hint);

/// No value at all counts as an empty map. `example` shows an entry.
Result<void> ExpectMap(const Yaml& value, std::string_view example);

/// A key that a map may have, and what becomes of its value.
struct Key {
  /// One whose value is read elsewhere.
  Key(const char* key) : name(key) {}

  /// `parse` gives the value for `target`, or else takes `target` too and fills it in. A key with
  /// an example of its value is required.
  template <typename Parse, typename Target>
  Key(std::string key, Parse parse, Target& target, std::string example_value = {})
      : name(std::move(key)), example(std::move(example_value)) {
    read = [parse = std::move(parse), &target](const Yaml& value) -> Result<void> {
      if constexpr (std::is_invocable_v<Parse, const Yaml&, Target&>) {
        return parse(value, target);
      } else {
        target = PODIUM_TRY(parse(value));
        return {};
      }
    };
  }

  std::string name;
  std::string example;
  std::function<Result<void>(const Yaml&)> read;
};
using Keys = std::vector<Key>;

/// Whether `map` is a map with no other keys. `owner` ends the message: "unknown key `x` in OWNER".
Result<void> CheckKeys(const Yaml& map, std::string_view owner, const Keys& keys);

/// Reads the values in the order of `keys`, so each may depend on those before it.
Result<void> ReadValues(const Yaml& map, std::string_view owner, const Keys& keys);

/// Does both.
Result<void> ReadKeys(const Yaml& map, std::string_view owner, const Keys& keys);

std::unexpected<Error> MissingKey(const Yaml& map, std::string_view owner, std::string_view key,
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

Result<ColumnRef> ColumnRefOf(const Yaml& value);
/// One name or a list, with no name twice.
Result<std::vector<ColumnRef>> ColumnRefsOf(const Yaml& value);

/// `silver.events`, in lower case.
Result<TableName> TableNameOf(const Yaml& value);

/// A local path, as written or from `file://`, or a URL in a bucket, such as `s3://bucket/…`.
Result<std::string> PathOrUrlOf(const Yaml& value);
Result<int64_t> BytesOf(const Yaml& value);

/// Reads `2GB` or `512MiB`.
std::optional<int64_t> ParseBytes(std::string_view text);
/// Digits alone, up to `limit`.
std::optional<int64_t> ParseCount(std::string_view text, int64_t limit);

// These make parsers for a `Key`.

inline auto OneOf(Names choices) {
  return [choices = std::move(choices)](const Yaml& value) { return ChoiceOf(value, choices); };
}

/// Takes either of two words, and gives what that word stands for.
template <typename T>
auto Either(const char* first, T if_first, const char* second, T if_second) {
  return [=](const Yaml& value) -> Result<T> {
    return PODIUM_TRY(ChoiceOf(value, {first, second})) == first ? if_first : if_second;
  };
}

/// Adds what `parse` makes of each of `ItemsOf` to a vector.
template <typename Parse>
auto EachItem(Parse parse) {
  return [parse](const Yaml& list, auto& target) -> Result<void> {
    for (const Yaml* item : ItemsOf(list)) target.push_back(PODIUM_TRY(parse(*item)));
    return {};
  };
}

/// Likewise for each entry of a map. `example` shows an entry.
template <typename Parse>
auto EachEntry(Parse parse, const char* example) {
  return [parse, example](const Yaml& map, auto& target) -> Result<void> {
    PODIUM_TRY(ExpectMap(map, example));
    for (const Yaml& entry : map.children) target.push_back(PODIUM_TRY(parse(entry)));
    return {};
  };
}

/// An entry of a map of free settings.
inline Result<std::pair<std::string, std::string>> PropertyOf(const Yaml& entry) {
  return std::pair(entry.key, PODIUM_TRY(LiteralOf(entry)));
}

}  // namespace podium::project
