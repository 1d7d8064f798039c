#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "project/specs/table_specs.h"
#include "project/yaml/byte_size.h"
#include "project/yaml/source_text.h"

namespace podium::project {
namespace {

using iceberg::PartitionTerm;
using TransformKind = iceberg::Transform::Kind;
using Partitioning = std::optional<std::vector<PartitionTerm>>;

constexpr auto kTransforms = std::to_array<std::pair<std::string_view, TransformKind>>({
    {"year", TransformKind::kYear},
    {"month", TransformKind::kMonth},
    {"day", TransformKind::kDay},
    {"hour", TransformKind::kHour},
    {"bucket", TransformKind::kBucket},
    {"truncate", TransformKind::kTruncate},
    {"identity", TransformKind::kIdentity},
});

Result<TransformKind> FindTransform(const std::string& name, const Place& place) {
  Names known;
  for (const auto& [spelling, kind] : kTransforms) {
    known.emplace_back(spelling);
    if (name == spelling || name == known.back() + "s") return kind;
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
  const std::string owner = Format("check `{}`", entry.key);
  PODIUM_TRY(CheckKeys(entry, owner, {"sql", "severity"}));
  const Yaml* sql = PODIUM_TRY(Needed(entry, "sql", owner, "amount >= 0"));
  Check check{entry.key, PODIUM_TRY(SqlOf(*sql))};
  if (const Yaml* severity = entry.Find("severity")) {
    check.warn_only = PODIUM_TRY(ChoiceOf(*severity, {"error", "warn"})) == "warn";
  }
  return check;
}

Result<std::vector<Check>> ChecksOf(const Yaml& value) {
  PODIUM_TRY(ExpectMap(value, "not_negative: amount >= 0"));
  std::vector<Check> checks;
  checks.reserve(value.children.size());
  for (const Yaml& entry : value.children) checks.push_back(PODIUM_TRY(CheckOf(entry)));
  return checks;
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

Result<void> ReadStorageKeys(const Yaml& entry, TableSettings& table) {
  table.partition_place = table.place;
  if (const Yaml* partition = entry.Find("partition")) {
    table.partition = PODIUM_TRY(PartitioningOf(*partition));
    table.partition_place = partition->place();
  }
  PODIUM_TRY(Read(entry, "sort", ColumnRefsOf, table.sort));
  PODIUM_TRY(Read(entry, "zorder", ColumnRefsOf, table.zorder));
  if (const Yaml* zorder = entry.Find("zorder"); zorder != nullptr && !table.sort.empty()) {
    return Invalid(zorder->place(), "a table takes `sort` or `zorder`, not both", "remove one");
  }
  if (const Yaml* mode = entry.Find("write_mode")) {
    table.copy_on_write =
        PODIUM_TRY(ChoiceOf(*mode, {"merge-on-read", "copy-on-write"})) == "copy-on-write";
  }
  if (const Yaml* publish = entry.Find("publish")) PODIUM_TRY(ReadPublish(*publish, table));
  if (const Yaml* compression = entry.Find("compression")) {
    table.compression = PODIUM_TRY(ChoiceOf(*compression, {"zstd", "snappy"}));
  }
  if (const Yaml* version = entry.Find("format_version")) {
    table.format_version = PODIUM_TRY(ChoiceOf(*version, {"2", "3"})) == "3" ? 3 : 2;
  }
  PODIUM_TRY(Read(entry, "target_file_size", BytesOf, table.target_file_size));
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

Result<TableSettings> ParseTableSettings(const Yaml& entry, const TableName& name, Names own_keys) {
  PODIUM_TRY(CheckTableName(entry.key, entry.place()));
  TableSettings table{.name = name, .place = entry.place()};
  own_keys.insert(own_keys.end(), {"partition", "sort", "zorder", "write_mode", "compression",
                                   "format_version", "target_file_size", "publish", "checks",
                                   "freshness", "every", "retain", "owner", "description"});
  PODIUM_TRY(CheckKeys(entry, Format("`{}`", table.name.ToString()), own_keys));
  PODIUM_TRY(ReadStorageKeys(entry, table));
  PODIUM_TRY(Read(entry, "checks", ChecksOf, table.checks));
  PODIUM_TRY(Read(entry, "freshness", DurationOf, table.freshness));
  PODIUM_TRY(Read(entry, "every", DurationOf, table.every));
  PODIUM_TRY(Read(entry, "retain", DurationOf, table.retain));
  if (table.retain == 0) {
    return Invalid(entry.Find("retain")->place(), "`retain` of zero would keep no rows",
                   "leave it out to keep them all");
  }
  PODIUM_TRY(Read(entry, "owner", LiteralOf, table.owner));
  PODIUM_TRY(Read(entry, "description", LiteralOf, table.description));
  return table;
}

}  // namespace podium::project
