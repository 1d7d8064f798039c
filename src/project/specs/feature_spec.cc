#include <algorithm>

#include "base/text.h"
#include "project/specs/table_specs.h"
#include "project/yaml/source_text.h"

namespace podium::project {
namespace {

constexpr int64_t kDefaultSnapshotDays = 90;
/// A snapshot rewrites every entity, so their number is limited.
constexpr int64_t kMostSnapshotDays = 1830;
constexpr int64_t kMostLastValues = 10'000;
constexpr Micros kLongestSpan = 36'500 * kDay;

/// In the order of `Aggregate`.
Names AggregateNames() {
  return {"count", "sum", "count_distinct", "avg", "min", "max", "seconds_since", "last", "sql"};
}

Result<Micros> SpanOf(const Yaml& value) {
  const auto span = ParseDuration(PODIUM_TRY(TextOf(value)));
  if (span && *span > 0 && *span <= kLongestSpan) return *span;
  return WrongShape(value, "a duration from a second to 100 years",
                    "write it like `90s`, `15m`, `1h` or `7d`");
}

Result<int64_t> LengthOf(const Yaml& value) {
  const int64_t length = ParseCount(PODIUM_TRY(TextOf(value)), kMostLastValues).value_or(0);
  if (length > 0) return length;
  return WrongShape(value, Format("a number from 1 to {}", kMostLastValues), "write `n: 5`");
}

/// The one key of `entry` that names an aggregate.
Result<const Yaml*> FindAggregate(const Yaml& entry) {
  const Yaml* found = nullptr;
  for (const Yaml& setting : entry.children) {
    if (!std::ranges::contains(AggregateNames(), setting.key)) continue;
    if (found != nullptr) {
      return Invalid(setting.place(),
                     Format("`{}` has both `{}` and `{}`", entry.key, found->key, setting.key),
                     "make them two values");
    }
    found = &setting;
  }
  if (found != nullptr) return found;
  return Invalid(entry.place(), Format("`{}` does not say what to compute", entry.key),
                 "give it one of: " + Join(AggregateNames(), ", "));
}

Names SettingsOf(Aggregate aggregate) {
  if (aggregate == Aggregate::kSql) return {};
  return {"where", "window", aggregate == Aggregate::kLast ? "n" : "by"};
}

Result<FeatureValue> ValueOf(const Yaml& entry) {
  PODIUM_TRY(CheckColumnName(entry.key, entry.place()));
  const Names aggregates = AggregateNames();
  const Names settings = {"where", "window", "by", "n"};
  Names keys = aggregates;
  keys.insert(keys.end(), settings.begin(), settings.end());
  keys.insert(keys.end(), {"description", "renamed_from"});
  PODIUM_TRY(CheckKeys(entry, Format("value `{}`", entry.key), keys));

  const Yaml* call = PODIUM_TRY(FindAggregate(entry));
  FeatureValue value{.name = entry.key, .place = entry.place()};
  value.aggregate =
      static_cast<Aggregate>(std::ranges::find(aggregates, call->key) - aggregates.begin());
  for (const std::string& key : settings) {
    const Yaml* setting = entry.Find(key);
    if (setting == nullptr || std::ranges::contains(SettingsOf(value.aggregate), key)) continue;
    return Invalid(setting->place(), Format("`{}` takes no `{}`", call->key, key),
                   value.aggregate == Aggregate::kSql ? "put it on the values that the SQL uses"
                                                      : "remove it");
  }
  if (Sql argument = PODIUM_TRY(SqlOf(*call)); Trim(argument.text) != "*") {
    value.argument = std::move(argument);
  } else if (value.aggregate != Aggregate::kCount && value.aggregate != Aggregate::kSecondsSince) {
    return Invalid(call->place(), Format("`{}` cannot take `*`", call->key), "name a column");
  }
  PODIUM_TRY(Read(entry, "where", SqlOf, value.where));
  PODIUM_TRY(Read(entry, "by", SqlOf, value.by));
  PODIUM_TRY(Read(entry, "window", SpanOf, value.window));
  PODIUM_TRY(Read(entry, "n", LengthOf, value.length));
  PODIUM_TRY(Read(entry, "renamed_from", TextsOf, value.renamed_from));
  PODIUM_TRY(Read(entry, "description", LiteralOf, value.description));
  return value;
}

Result<AttributeSpec> AttributesOf(const Yaml& entry) {
  PODIUM_TRY(CheckKeys(entry, "`attributes`", {"from", "columns", "key"}));
  const Yaml* from = PODIUM_TRY(Needed(entry, "from", "`attributes`", "silver.items"));
  const Yaml* columns = PODIUM_TRY(Needed(entry, "columns", "`attributes`", "[category]"));
  AttributeSpec attributes{.place = from->place()};
  attributes.from = PODIUM_TRY(TableNameOf(*from));
  if (const Yaml* key = entry.Find("key")) {
    attributes.key = ColumnRef{PODIUM_TRY(TextOf(*key)), key->place()};
  }
  if (columns->kind == Yaml::Kind::kMap && !columns->children.empty()) {
    for (const Yaml& copy : columns->children) {
      attributes.columns.push_back({{PODIUM_TRY(TextOf(copy)), copy.place()}, copy.key});
    }
  } else {
    for (const ColumnRef& column : PODIUM_TRY(ColumnRefsOf(*columns))) {
      attributes.columns.push_back({column, column.name});
    }
  }
  for (const auto& copy : attributes.columns) {
    PODIUM_TRY(CheckColumnName(copy.as, copy.column.place));
  }
  return attributes;
}

Result<int64_t> DaysOf(const Yaml& keep) {
  const Micros span = ParseDuration(PODIUM_TRY(TextOf(keep))).value_or(0);
  if (span > 0 && span % kDay == 0 && span / kDay <= kMostSnapshotDays) return span / kDay;
  return WrongShape(keep, Format("a whole number of days, up to {}d", kMostSnapshotDays),
                    "write `keep: 30d`");
}

Result<void> ReadSnapshots(const Yaml& value, FeatureSpec& spec) {
  spec.snapshot_days = kDefaultSnapshotDays;
  if (value.kind != Yaml::Kind::kMap) {
    PODIUM_TRY(ChoiceOf(value, {"daily"}));
    return {};
  }
  PODIUM_TRY(CheckKeys(value, "`snapshots`", {"keep", "allow_unversioned"}));
  PODIUM_TRY(Read(value, "keep", DaysOf, spec.snapshot_days));
  return Read(value, "allow_unversioned", BoolOf, spec.allow_unversioned);
}

/// The columns of the group's tables must differ in more than case.
Result<void> CheckNamesDiffer(const FeatureSpec& spec) {
  std::vector<ColumnRef> names = {{kComputedAt}, {kSnapshotDate}, spec.entity};
  for (const AttributeSpec& attributes : spec.attributes) {
    for (const auto& copy : attributes.columns) names.push_back({copy.as, copy.column.place});
  }
  for (const FeatureValue& value : spec.values) names.push_back({value.name, value.place});
  Names taken;
  for (const auto& [name, place] : names) {
    if (std::ranges::contains(taken, ToLower(name))) {
      return Invalid(place, Format("feature group `{}` already has a column `{}`", spec.name, name),
                     "rename it; for an attribute, write `columns: {new_name: column}`");
    }
    taken.push_back(ToLower(name));
  }
  return {};
}

}  // namespace

Result<FeatureSpec> ParseFeatures(const Yaml& entry) {
  FeatureSpec spec{.name = entry.key};
  spec.table = PODIUM_TRY(
      ParseTableSettings(entry, {"features", entry.key},
                         {"from", "entity", "values", "attributes", "ttl", "snapshots"}));
  spec.table.name = TableName::Of(TableRole::kGold, spec.name + "_features_realtime");

  const std::string owner = Format("feature group `{}`", spec.name);
  const Yaml* from = PODIUM_TRY(Needed(entry, "from", owner, "silver.events"));
  const Yaml* entity = PODIUM_TRY(Needed(entry, "entity", owner, "person_id"));
  spec.from = PODIUM_TRY(TableNameOf(*from));
  spec.from_place = from->place();
  spec.entity = {PODIUM_TRY(TextOf(*entity)), entity->place()};
  PODIUM_TRY(Read(entry, "ttl", SpanOf, spec.ttl));
  if (const Yaml* snapshots = entry.Find("snapshots")) PODIUM_TRY(ReadSnapshots(*snapshots, spec));
  if (const Yaml* attributes = entry.Find("attributes")) {
    for (const Yaml* item : ItemsOf(*attributes)) {
      spec.attributes.push_back(PODIUM_TRY(AttributesOf(*item)));
    }
  }
  for (const Yaml& value :
       PODIUM_TRY(EntriesOf(entry, "values", "views_7d: {count: \"*\", window: 7d}"))) {
    spec.values.push_back(PODIUM_TRY(ValueOf(value)));
  }
  if (spec.values.empty() && spec.attributes.empty()) {
    return Invalid(entry.place(), owner + " has no `values`",
                   "add one, as in `values: {views_7d: {count: \"*\", window: 7d}}`");
  }
  PODIUM_TRY(CheckNamesDiffer(spec));
  return spec;
}

}  // namespace podium::project
