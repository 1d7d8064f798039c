#include <algorithm>
#include <set>

#include "base/text.h"
#include "project/specs/table_specs.h"
#include "project/yaml/fields.h"

namespace podium::project {
namespace {

using iceberg::PartitionTerm;
using TransformKind = iceberg::Transform::Kind;
using Partitioning = std::optional<std::vector<PartitionTerm>>;

/// Each may also be written in the plural.
Result<TransformKind> FindTransform(const std::string& name, const Place& place) {
  using enum iceberg::Transform::Kind;
  Names known;
  for (const TransformKind kind : {kYear, kMonth, kDay, kHour, kBucket, kTruncate, kIdentity}) {
    known.push_back(Split(iceberg::Transform{kind}.ToString(), "[").front());
    if (name == known.back() || name == known.back() + "s") return kind;
  }
  return Invalid(place, Format("unknown partition transform `{}`", name),
                 Suggest(name, known, "the transforms are"));
}

Result<PartitionTerm> PartitionTermOf(const Yaml& item) {
  const std::string text = PODIUM_TRY(TextOf(item));
  const size_t open = text.find('(');
  // `Price (EUR)` is a column.
  if (open == std::string::npos || text.find(' ') < open) return PartitionTerm{text, {}};

  const std::string name = ToLower(text.substr(0, open));
  iceberg::Transform transform{PODIUM_TRY(FindTransform(name, item.place()))};
  const bool has_width =
      transform.kind == TransformKind::kBucket || transform.kind == TransformKind::kTruncate;
  std::string_view column = std::string_view(text).substr(open + 1, text.size() - open - 2);
  if (const size_t comma = column.find(','); has_width && comma != std::string::npos) {
    transform.width = ParseCount(Trim(column.substr(0, comma)), INT32_MAX).value_or(0);
    column.remove_prefix(comma + 1);
  }
  if (!text.ends_with(')') || Trim(column).empty() || (has_width && transform.width == 0)) {
    return Invalid(item.place(), Format("cannot read the partition term `{}`", text),
                   Format("write it like `{}({}column)`", name, has_width ? "16, " : ""));
  }
  return PartitionTerm{std::string(Trim(column)), transform};
}

Result<Partitioning> PartitioningOf(const Yaml& value) {
  std::vector<PartitionTerm> terms;
  if (value.kind == Yaml::Kind::kText) {
    const std::string word = PODIUM_TRY(TextOf(value));
    if (word == "auto") return std::nullopt;
    if (word == "none") return terms;
  }
  for (const Yaml* item : ItemsOf(value)) {
    PartitionTerm term = PODIUM_TRY(PartitionTermOf(*item));
    const auto is_same = [&](const PartitionTerm& other) {
      return other.transform == term.transform && EqualsIgnoringCase(other.column, term.column);
    };
    if (std::ranges::any_of(terms, is_same)) {
      return Invalid(item->place(), Format("`partition` names `{}` twice", item->text),
                     "remove one");
    }
    terms.push_back(std::move(term));
  }
  return terms;
}

Result<Check> CheckOf(const Yaml& entry) {
  if (entry.kind != Yaml::Kind::kMap) return Check{entry.key, PODIUM_TRY(SqlOf(entry))};
  Check check{entry.key};
  PODIUM_TRY(ReadKeys(entry, Format("check `{}`", entry.key),
                      {{"sql", SqlOf, check.sql, "amount >= 0"},
                       {"severity", Either("error", false, "warn", true), check.warn_only}}));
  return check;
}

Result<Micros> DurationOf(const Yaml& value) {
  if (const auto duration = ParseDuration(PODIUM_TRY(TextOf(value)))) return *duration;
  return WrongShape(value, "a duration", "write it like `90s`, `15m`, `1h` or `7d`");
}

Result<void> ReadPublish(const Yaml& value, TableSettings& table) {
  std::set<std::string> formats;
  for (const Yaml* item : ItemsOf(value))
    formats.insert(PODIUM_TRY(ChoiceOf(*item, {"delta", "hudi"})));
  table.publish.assign_range(formats);
  // Hudi cannot show deletes over files that it shares.
  table.copy_on_write |= formats.contains("hudi");
  return {};
}

}  // namespace

Result<void> CheckTableName(const std::string& name, const Place& place) {
  const bool starts_well = !name.empty() && name[0] >= 'a' && name[0] <= 'z';
  if (starts_well &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos) {
    return {};
  }
  return Invalid(place, Format("`{}` cannot be a table's name", name),
                 "use lower-case letters, digits and `_`, and start with a letter");
}

Result<void> ReadTable(const Yaml& entry, std::string_view owner, const Keys& own_keys,
                       TableSettings& table) {
  PODIUM_TRY(CheckTableName(entry.key, entry.place()));
  const Keys common = {
      {"partition", PartitioningOf, table.partition},
      {"sort", ColumnRefsOf, table.sort},
      {"zorder", ColumnRefsOf, table.zorder},
      {"write_mode", Either("merge-on-read", false, "copy-on-write", true), table.copy_on_write},
      {"compression", OneOf({"zstd", "snappy"}), table.compression},
      {"format_version", Either("2", 2, "3", 3), table.format_version},
      {"target_file_size", BytesOf, table.target_file_size},
      {"publish", ReadPublish, table},
      {"checks", EachEntry(CheckOf, "not_negative: amount >= 0"), table.checks},
      {"freshness", DurationOf, table.freshness},
      {"every", DurationOf, table.every},
      {"retain", DurationOf, table.retain},
      {"owner", LiteralOf, table.owner},
      {"description", LiteralOf, table.description}};
  Keys all = own_keys;
  all.append_range(common);
  PODIUM_TRY(CheckKeys(entry, Format("`{}`", table.name.ToString()), all));
  PODIUM_TRY(ReadValues(entry, owner, common));

  table.place = table.partition_place = entry.place();
  if (const Yaml* partition = entry.Find("partition")) table.partition_place = partition->place();
  if (!table.sort.empty() && !table.zorder.empty()) {
    return Invalid(entry.Find("zorder")->place(), "a table takes `sort` or `zorder`, not both",
                   "remove one");
  }
  if (table.retain == 0) {
    return Invalid(entry.Find("retain")->place(), "`retain` of zero would keep no rows",
                   "leave it out to keep them all");
  }
  return ReadValues(entry, owner, own_keys);
}

}  // namespace podium::project
