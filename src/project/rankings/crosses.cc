#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_text.h"
#include "project/ranking_sql.h"
#include "project/rankings/rankings.h"

namespace podium::project {
namespace {

const FeatureSpec* FindGroup(const Project& project, const std::string& name) {
  const auto found = std::ranges::find(project.features, name, &FeatureSpec::name);
  return found != project.features.end() ? &*found : nullptr;
}

/// The column that gives a map's keys or a list's items, under its name in the group's events and
/// in any table that `enrich` copies it from.
Names KeyColumnOf(const Project& project, const FeatureSpec& group, const FeatureValue& value) {
  const std::optional<Sql>& key = value.aggregate == Aggregate::kLast ? value.argument : value.by;
  if (!key) return {};
  Names names = {ReplaceAll(Trim(key->text), "\"", "")};
  const SilverSpec* events = project.FindSilver(group.from);
  if (events == nullptr) return names;
  for (const EnrichSpec& enrich : events->enrich) {
    for (const EnrichSpec::Copy& copy : enrich.columns) {
      if (EqualsIgnoringCase(copy.as, names[0])) names.push_back(copy.column);
    }
  }
  return names;
}

/// The item's member that has one of `columns`; empty if there is none.
std::string ItemMemberOf(const Project& project, const RankingSpec& spec, const Names& columns) {
  const auto has = [&](const std::string& name) { return FindName(columns, name) != nullptr; };
  const FeatureSpec* items = FindGroup(project, spec.item);
  if ((spec.learn && has(spec.learn->item.name)) || (items != nullptr && has(items->entity.name)))
    return "id";
  if (items == nullptr) return "";
  for (const AttributeSpec& attributes : items->attributes) {
    for (const AttributeSpec::Copy& copy : attributes.columns) {
      if (has(copy.as) || has(copy.column.name)) return copy.as;
    }
  }
  return "";
}

}  // namespace

void AddCrosses(const Project& project, RankingSpec& spec) {
  std::vector<JoinedGroup> sides = {{"user", spec.user}};
  sides.append_range(spec.with);
  for (const JoinedGroup& side : sides) {
    const FeatureSpec* group = FindGroup(project, side.group);
    if (group == nullptr) continue;
    for (const FeatureValue& value : group->values) {
      const std::string member = ItemMemberOf(project, spec, KeyColumnOf(project, *group, value));
      if (member.empty()) continue;
      const std::string lookup =
          Format("{}.{}[item.{}]", side.name, sql::QuoteName(value.name), sql::QuoteName(member));
      spec.inputs.emplace_back(Format("{}__{}{}{}", side.name, value.name, kCrossMark, member),
                               Sql{lookup, spec.place});
    }
  }
}

}  // namespace podium::project
