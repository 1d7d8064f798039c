#include "project/yaml/fields.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"
#include "io/storage/local_store.h"
#include "io/storage/object_service.h"
#include "project/yaml/source_text.h"

namespace podium::project {
namespace {

using Kind = Yaml::Kind;

constexpr auto kByteUnits = std::to_array<std::pair<std::string_view, double>>({
    {"b", 1},
    {"kb", 1e3},
    {"mb", 1e6},
    {"gb", 1e9},
    {"tb", 1e12},
    {"kib", 0x1p10},
    {"mib", 0x1p20},
    {"gib", 0x1p30},
    {"tib", 0x1p40},
});

std::string Describe(const Yaml& value) {
  if (value.kind == Kind::kList) return value.children.empty() ? "an empty list" : "a list";
  if (value.kind == Kind::kMap) return "a map";
  return value.text.empty() ? "empty" : Format("`{}`", Abbreviate(value.text, 60));
}

Result<Names> EachOf(const Yaml& value, Result<std::string> (*parse)(const Yaml&)) {
  Names texts;
  PODIUM_TRY(EachItem(parse)(value, texts));
  return texts;
}

Result<std::string> LocalPathOf(const Yaml& value) {
  std::string text = PODIUM_TRY(TextOf(value));
  if (text.starts_with("file:///")) return storage::LocalPath(text);
  if (const size_t end = text.find("://"); end != std::string::npos) {
    return Invalid(value.place(), Format("`{}` cannot be on {}://", value.key, text.substr(0, end)),
                   "use a local path, or " + storage::RemoteSchemes());
  }
  if (text.starts_with("~/")) {
    return Invalid(value.place(), "`~` does not stand for the home folder here",
                   Format("write `${{HOME}}{}`", text.substr(1)));
  }
  return text;
}

}  // namespace

const std::string* FindName(const Names& names, std::string_view name) {
  const auto found = std::ranges::find_if(
      names, [&](const std::string& other) { return EqualsIgnoringCase(other, name); });
  return found != names.end() ? &*found : nullptr;
}

std::string Suggest(std::string_view word, const Names& candidates, std::string_view lead) {
  const std::string nearest = DidYouMean(word, candidates);
  return nearest.empty() ? Format("{}: {}", lead, Join(candidates, ", ")) : nearest;
}

std::unexpected<Error> WrongShape(const Yaml& value, std::string_view expected, std::string hint) {
  const std::string subject = value.key.empty() ? "this" : Format("`{}`", value.key);
  return Invalid(value.place(), Format("{} must be {}, not {}", subject, expected, Describe(value)),
                 std::move(hint));
}

Result<void> ExpectMap(const Yaml& value, std::string_view example) {
  if (value.kind == Kind::kMap || value.kind == Kind::kNull) return {};
  return WrongShape(value, "a map", Format("write entries such as `{}`", example));
}

Result<void> CheckKeys(const Yaml& map, std::string_view owner, const Keys& keys) {
  Names known(keys.size());
  std::ranges::transform(keys, known.begin(), &Key::name);
  if (map.kind == Kind::kText || map.kind == Kind::kList) {
    return WrongShape(map, "a map",
                      "write `key: value` entries, with keys from: " + Join(known, ", "));
  }
  for (const Yaml& entry : map.children) {
    if (std::ranges::contains(known, entry.key)) continue;
    return Invalid(entry.place(), Format("unknown key `{}` in {}", entry.key, owner),
                   entry.after_comma ? "inside `{…}`, put a space after each colon, and quotes "
                                       "around a value that holds a comma"
                                     : Suggest(entry.key, known, "the keys are"));
  }
  return {};
}

Result<void> ReadValues(const Yaml& map, std::string_view owner, const Keys& keys) {
  for (const Key& key : keys) {
    const Yaml* value = map.Find(key.name);
    if (value != nullptr && key.read) PODIUM_TRY(key.read(*value));
    if (value == nullptr && !key.example.empty())
      return MissingKey(map, owner, key.name, key.example);
  }
  return {};
}

Result<void> ReadKeys(const Yaml& map, std::string_view owner, const Keys& keys) {
  PODIUM_TRY(CheckKeys(map, owner, keys));
  return ReadValues(map, owner, keys);
}

std::unexpected<Error> MissingKey(const Yaml& map, std::string_view owner, std::string_view key,
                                  std::string_view example) {
  return Invalid(map.place(), Format("{} has no `{}`", owner, key),
                 Format("add it, as in `{}: {}`", key, example));
}

std::vector<const Yaml*> ItemsOf(const Yaml& value) {
  if (value.kind != Kind::kList) return {&value};
  std::vector<const Yaml*> items;
  items.reserve(value.children.size());
  for (const Yaml& item : value.children) items.push_back(&item);
  return items;
}

Result<std::string> LiteralOf(const Yaml& value) {
  if (value.kind == Kind::kList || value.kind == Kind::kMap) {
    return WrongShape(value, "text",
                      "give one value, in quotes if it starts with `[` or `{` or holds `: `");
  }
  return ExpandVariables(value.text, {kProjectFile, value.text_line});
}

Result<Names> LiteralsOf(const Yaml& value) { return EachOf(value, LiteralOf); }

Result<std::string> TextOf(const Yaml& value) {
  std::string text = PODIUM_TRY(LiteralOf(value));
  if (value.kind == Kind::kNull || text.empty()) {
    return Invalid(value.place(), Format("`{}` has no value", value.key),
                   "give one, in quotes if it is a symbol such as `|` or `#`");
  }
  return text;
}

Result<Names> TextsOf(const Yaml& value) {
  if (ItemsOf(value).empty())
    return WrongShape(value, "one value or more", "add one, or remove the key");
  return EachOf(value, TextOf);
}

Result<bool> BoolOf(const Yaml& value) {
  const std::string text = ToLower(PODIUM_TRY(LiteralOf(value)));
  if (text == "true" || text == "yes") return true;
  if (text == "false" || text == "no") return false;
  return WrongShape(value, "true or false", Format("write `{}: true`", value.key));
}

Result<Sql> SqlOf(const Yaml& value) {
  return Sql{PODIUM_TRY(TextOf(value)), {kProjectFile, value.text_line}};
}

Result<std::string> ChoiceOf(const Yaml& value, const Names& choices) {
  const std::string text = PODIUM_TRY(TextOf(value));
  if (std::ranges::contains(choices, ToLower(text))) return ToLower(text);
  return Invalid(value.place(), Format("`{}` cannot be `{}`", value.key, text),
                 Suggest(text, choices, "the choices are"));
}

Result<ColumnRef> ColumnRefOf(const Yaml& value) {
  return ColumnRef{PODIUM_TRY(TextOf(value)), value.place()};
}

Result<std::vector<ColumnRef>> ColumnRefsOf(const Yaml& value) {
  const Names names = PODIUM_TRY(TextsOf(value));
  std::vector<ColumnRef> columns;
  for (const Yaml* item : ItemsOf(value)) {
    const std::string& name = names[columns.size()];
    if (FindName(names, name) != &name) {
      return Invalid(item->place(), Format("`{}` names `{}` twice", value.key, name), "remove one");
    }
    columns.push_back({name, item->place()});
  }
  return columns;
}

Result<TableName> TableNameOf(const Yaml& value) {
  return TableName::Parse(ToLower(PODIUM_TRY(TextOf(value))));
}

Result<std::string> PathOrUrlOf(const Yaml& value) {
  const std::string text = PODIUM_TRY(TextOf(value));
  const storage::ObjectService* service = storage::ServiceOf(text);
  if (service == nullptr) return LocalPathOf(value);
  const std::string bucket = ToLower(storage::BucketOf(text));
  if (bucket.empty() ||
      bucket.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") != std::string::npos) {
    const storage::ObjectService::Names names = service->names();
    return Invalid(value.place(),
                   Format("`{}` must name a bucket after {}://", value.key, names.scheme),
                   Format("write `{}://BUCKET/PREFIX`; credentials come from {}", names.scheme,
                          names.credentials));
  }
  return storage::CanonicalUrl(text);
}

std::optional<int64_t> ParseCount(std::string_view text, int64_t limit) {
  int64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end() || count < 0 || count > limit) return std::nullopt;
  return count;
}

std::optional<int64_t> ParseBytes(std::string_view text) {
  double number = 0;
  const char* rest = std::from_chars(text.begin(), text.end(), number).ptr;
  const std::string written_unit = ToLower(Trim({rest, text.end()}));
  for (const auto& [unit, size] : kByteUnits) {
    const double bytes = number * size;
    if (written_unit == unit && bytes >= 1 && bytes < 0x1p62) return static_cast<int64_t>(bytes);
  }
  return {};
}

Result<int64_t> BytesOf(const Yaml& value) {
  if (const auto bytes = ParseBytes(PODIUM_TRY(TextOf(value)))) return *bytes;
  return WrongShape(value, "a size", "write it like `2GB` or `512MiB`");
}

}  // namespace podium::project
