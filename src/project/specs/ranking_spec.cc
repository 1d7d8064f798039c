#include "project/specs/ranking_spec.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/analysis/sql_analysis.h"
#include "project/yaml/fields.h"
#include "project/yaml/source_text.h"

namespace podium::project {
namespace {

Result<std::string> GroupOf(const Yaml& value, const Project& project) {
  std::string name = PODIUM_TRY(TextOf(value));
  Names groups;
  groups.reserve(project.features.size());
  for (const FeatureSpec& group : project.features) groups.push_back(group.name);
  if (std::ranges::contains(groups, name)) return name;
  return Invalid(
      value.place(), Format("there is no feature group `{}`", name),
      groups.empty() ? "define it under `features`" : Suggest(name, groups, "the groups are"));
}

Result<Sql> ExpressionOf(const Yaml& value, sql::Engine& engine) {
  Sql sql = PODIUM_TRY(SqlOf(value));
  const auto facts = sql::AnalyzeExpression(engine, sql.text);
  if (!facts) {
    return Invalid(PlaceIn(sql, facts.error().offset), facts.error().message, facts.error().hint);
  }
  if (facts->clock_reads.empty() && !facts->has_subquery) return sql;
  return Invalid(sql.place, Format("`{}` sees only `user.*` and `item.*`", value.key),
                 "give a feature group what it needs, with `attributes` or `seconds_since`");
}

Result<CandidateSpec> CandidatesOf(const Yaml& entry, sql::Engine& engine) {
  constexpr std::string_view kOwner = "an entry of `candidates`";
  PODIUM_TRY(CheckKeys(entry, kOwner, {"top", "n"}));
  const Sql top =
      PODIUM_TRY(ExpressionOf(*PODIUM_TRY(Needed(entry, "top", kOwner, "item.views_7d")), engine));
  if (MentionsUser(engine, top.text)) {
    return Invalid(top.place, "`top` sees only `item.*`, since it chooses once for all users",
                   "use `user.*` in `score` or `filter`");
  }
  const Yaml& count = *PODIUM_TRY(Needed(entry, "n", kOwner, "1000"));
  const int64_t n = ParseCount(PODIUM_TRY(TextOf(count)), kMostCandidates).value_or(0);
  if (n > 0) return CandidateSpec{top, n};
  return Invalid(count.place(),
                 Format("`n` must be a whole number from 1 to {}", WithThousands(kMostCandidates)),
                 "write it like `n: 1000`");
}

}  // namespace

bool MentionsUser(sql::Engine& engine, std::string_view expression) {
  const auto facts = sql::AnalyzeExpression(engine, expression).value_or(sql::SqlFacts());
  return std::ranges::any_of(facts.columns, [](const sql::Mention& column) {
    const std::string first =
        column.qualifier.empty() ? column.name : Split(column.qualifier, ".").front();
    return EqualsIgnoringCase(first, "user");
  });
}

Result<RankingSpec> ParseRanking(const Yaml& entry, const Project& project, sql::Engine& engine) {
  const std::string owner = Format("ranking `{}`", entry.key);
  if (entry.key.empty() || ToLower(entry.key).find_first_not_of(
                               "abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string::npos) {
    return Invalid(entry.place(), Format("`{}` cannot be a ranking's name", entry.key),
                   "it is part of a URL: use letters, digits, `_` and `-`");
  }
  PODIUM_TRY(
      CheckKeys(entry, owner, {"user", "item", "score", "filter", "candidates", "description"}));
  RankingSpec spec{.name = entry.key, .place = entry.place()};
  if (const Yaml* user = entry.Find("user")) spec.user = PODIUM_TRY(GroupOf(*user, project));
  spec.item = PODIUM_TRY(GroupOf(*PODIUM_TRY(Needed(entry, "item", owner, "item")), project));
  spec.score =
      PODIUM_TRY(ExpressionOf(*PODIUM_TRY(Needed(entry, "score", owner, "item.views_7d")), engine));
  if (const Yaml* filter = entry.Find("filter"))
    spec.filter = PODIUM_TRY(ExpressionOf(*filter, engine));
  if (const Yaml* candidates = entry.Find("candidates")) {
    const std::vector<const Yaml*> entries = ItemsOf(*candidates);
    spec.candidates.reserve(entries.size());
    for (const Yaml* each : entries)
      spec.candidates.push_back(PODIUM_TRY(CandidatesOf(*each, engine)));
  }
  PODIUM_TRY(Read(entry, "description", LiteralOf, spec.description));
  return spec;
}

}  // namespace podium::project
