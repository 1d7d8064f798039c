#include <algorithm>
#include <array>

#include "base/text.h"
#include "project/specs/table_specs.h"

namespace podium::project {
namespace {

constexpr int64_t kDefaultSnapshotDays = 90;
/// A snapshot rewrites every entity, so their number is limited.
constexpr int64_t kMostSnapshotDays = 1830;
constexpr int64_t kMostLastValues = 10'000;
constexpr Micros kLongestSpan = 36'500 * kDay;

/// In the order of `Aggregate`.
constexpr std::array kAggregateNames = {"count", "sum",           "count_distinct", "avg", "min",
                                        "max",   "seconds_since", "last",           "sql"};

Result<int64_t> LengthOf(const Yaml& value) {
  const int64_t length = ParseCount(PODIUM_TRY(TextOf(value)), kMostLastValues).value_or(0);
  if (length > 0) return length;
  return WrongShape(value, Format("a number from 1 to {}", kMostLastValues), "write `n: 5`");
}

/// The one key of `entry` that names an aggregate.
Result<const Yaml*> FindAggregate(const Yaml& entry) {
  const Yaml* found = nullptr;
  for (const Yaml& setting : entry.children) {
    if (!std::ranges::contains(kAggregateNames, setting.key)) continue;
    if (found != nullptr) {
      return Invalid(setting.place(),
                     Format("`{}` has both `{}` and `{}`", entry.key, found->key, setting.key),
                     "make them two values");
    }
    found = &setting;
  }
  if (found != nullptr) return found;
  return Invalid(entry.place(), Format("`{}` does not say what to compute", entry.key),
                 "give it one of: " + JoinEach(kAggregateNames, ", ", std::identity()));
}

Names SettingsOf(Aggregate aggregate) {
  if (aggregate == Aggregate::kSql) return {};
  return {"where", "window", aggregate == Aggregate::kLast ? "n" : "by"};
}

Result<FeatureValue> ValueOf(const Yaml& entry) {
  PODIUM_TRY(CheckColumnName(entry.key, entry.place()));
  FeatureValue value{.name = entry.key, .place = entry.place()};
  Keys keys = {{"where", SqlOf, value.where},
               {"window", SpanOf, value.window},
               {"by", SqlOf, value.by},
               {"n", LengthOf, value.length},
               {"description", LiteralOf, value.description},
               {"renamed_from", TextsOf, value.renamed_from}};
  keys.insert_range(keys.begin(), kAggregateNames);
  PODIUM_TRY(ReadKeys(entry, Format("value `{}`", entry.key), keys));

  const Yaml* call = PODIUM_TRY(FindAggregate(entry));
  value.aggregate = static_cast<Aggregate>(std::ranges::find(kAggregateNames, call->key) -
                                           kAggregateNames.begin());
  for (const char* key : {"where", "window", "by", "n"}) {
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
  return value;
}

Result<std::vector<AttributeSpec::Copy>> AttributeCopiesOf(const Yaml& value) {
  std::vector<AttributeSpec::Copy> copies;
  if (value.kind == Yaml::Kind::kMap && !value.children.empty()) {
    for (const Yaml& copy : value.children)
      copies.push_back({PODIUM_TRY(ColumnRefOf(copy)), copy.key});
  } else {
    for (const ColumnRef& column : PODIUM_TRY(ColumnRefsOf(value)))
      copies.push_back({column, column.name});
  }
  for (const auto& copy : copies) PODIUM_TRY(CheckColumnName(copy.as, copy.column.place));
  return copies;
}

Result<AttributeSpec> AttributesOf(const Yaml& entry) {
  AttributeSpec attributes;
  PODIUM_TRY(ReadKeys(entry, "`attributes`",
                      {{"from", TableNameOf, attributes.from, "silver.items"},
                       {"columns", AttributeCopiesOf, attributes.columns, "[category]"},
                       {"key", ColumnRefOf, attributes.key}}));
  attributes.place = entry.Find("from")->place();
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
  if (value.kind != Yaml::Kind::kMap)
    return ChoiceOf(value, {"daily"}).transform([](const auto&) {});
  return ReadKeys(value, "`snapshots`",
                  {{"keep", DaysOf, spec.snapshot_days},
                   {"allow_unversioned", BoolOf, spec.allow_unversioned}});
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
    if (FindName(taken, name) != nullptr) {
      return Invalid(place, Format("feature group `{}` already has a column `{}`", spec.name, name),
                     "rename it; for an attribute, write `columns: {new_name: column}`");
    }
    taken.push_back(name);
  }
  return {};
}

}  // namespace

Result<Micros> SpanOf(const Yaml& value) {
  const auto span = ParseDuration(PODIUM_TRY(TextOf(value)));
  if (span && *span > 0 && *span <= kLongestSpan) return *span;
  return WrongShape(value, "a duration from a second to 100 years",
                    "write it like `90s`, `15m`, `1h` or `7d`");
}

TableName RealtimeTableOf(const std::string& group) {
  return TableName::Of(TableRole::kGold, group + "_features_realtime");
}

Result<FeatureSpec> ParseFeatures(const Yaml& entry) {
  // Errors in its keys name the group as it is written.
  FeatureSpec spec{.name = entry.key, .table = {.name = {"features", entry.key}}};
  const std::string owner = Format("feature group `{}`", spec.name);
  const Keys keys = {
      {"from", TableNameOf, spec.from, "silver.events"},
      {"entity", ColumnRefOf, spec.entity, "person_id"},
      {"values", EachEntry(ValueOf, "views_7d: {count: \"*\", window: 7d}"), spec.values},
      {"attributes", EachItem(AttributesOf), spec.attributes},
      {"ttl", SpanOf, spec.ttl},
      {"snapshots", ReadSnapshots, spec}};
  PODIUM_TRY(ReadTable(entry, owner, keys, spec.table));
  spec.table.name = RealtimeTableOf(spec.name);
  spec.from_place = entry.Find("from")->place();
  if (spec.values.empty() && spec.attributes.empty()) {
    return Invalid(entry.place(), owner + " has no `values`",
                   "add one, as in `values: {views_7d: {count: \"*\", window: 7d}}`");
  }
  PODIUM_TRY(CheckNamesDiffer(spec));
  return spec;
}

}  // namespace podium::project
