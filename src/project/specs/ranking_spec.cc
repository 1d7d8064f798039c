#include <algorithm>

#include "base/text.h"
#include "io/sql/analysis/sql_analysis.h"
#include "project/specs/table_specs.h"
#include "project/sql_rules.h"
#include "project/yaml/source_text.h"

namespace podium::project {
namespace {

Result<std::string> GroupOf(const Yaml& value, const Project& project) {
  std::string name = PODIUM_TRY(TextOf(value));
  Names groups(project.features.size());
  std::ranges::transform(project.features, groups.begin(), &FeatureSpec::name);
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

Result<int64_t> CandidateCountOf(const Yaml& value) {
  const int64_t n = ParseCount(PODIUM_TRY(TextOf(value)), kMostCandidates).value_or(0);
  if (n > 0) return n;
  return Invalid(value.place(),
                 Format("`n` must be a whole number from 1 to {}", WithThousands(kMostCandidates)),
                 "write it like `n: 1000`");
}

Result<CandidateSpec> CandidatesOf(const Yaml& entry, sql::Engine& engine) {
  CandidateSpec spec;
  PODIUM_TRY(
      ReadKeys(entry, "an entry of `candidates`",
               {{"top", std::bind_back(ExpressionOf, std::ref(engine)), spec.sql, "item.views_7d"},
                {"n", CandidateCountOf, spec.n, "1000"}}));
  if (!MentionsUser(engine, spec.sql.text)) return spec;
  return Invalid(spec.sql.place, "`top` sees only `item.*`, since it chooses once for all users",
                 "use `user.*` in `score` or `filter`");
}

}  // namespace

Result<RankingSpec> ParseRanking(const Yaml& entry, const Project& project, sql::Engine& engine) {
  if (entry.key.empty() || ToLower(entry.key).find_first_not_of(
                               "abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string::npos) {
    return Invalid(entry.place(), Format("`{}` cannot be a ranking's name", entry.key),
                   "it is part of a URL: use letters, digits, `_` and `-`");
  }
  RankingSpec spec{.name = entry.key, .place = entry.place()};
  const auto group = std::bind_back(GroupOf, std::cref(project));
  const auto expression = std::bind_back(ExpressionOf, std::ref(engine));
  const auto candidates = std::bind_back(CandidatesOf, std::ref(engine));
  PODIUM_TRY(ReadKeys(entry, Format("ranking `{}`", entry.key),
                      {{"user", group, spec.user},
                       {"item", group, spec.item, "item"},
                       {"score", expression, spec.score, "item.views_7d"},
                       {"filter", expression, spec.filter},
                       {"candidates", EachItem(candidates), spec.candidates},
                       {"description", LiteralOf, spec.description}}));
  return spec;
}

}  // namespace podium::project
