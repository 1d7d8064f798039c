#include "project/rankings/rankings.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "io/sql/analysis/sql_analysis.h"
#include "project/yaml/source_text.h"

namespace podium::project {
namespace {

Result<void> AddImpressions(Project& project) {
  const auto name = TableName::Of(TableRole::kBronze, kImpressions);
  const auto logged = std::ranges::find(project.rankings, true, &RankingSpec::log);
  if (logged != project.rankings.end() && project.FindBronze(name) == nullptr) {
    project.bronze.push_back(
        {.table = {.name = name, .place = logged->place, .partition_place = logged->place},
         .is_impressions = true});
  }
  for (BronzeSpec& source : project.bronze) {
    if (source.is_impressions) {
      source.event_id = {"request_id"};
      source.event_time = {"time"};
    } else if (source.table.name == name && logged != project.rankings.end()) {
      return Invalid(
          source.table.place,
          Format("ranking `{}` is logged to `{}`, so that table can have no other source",
                 logged->name, name.ToString()),
          "give this source another name; settings such as `retain` may stay here");
    }
  }
  return {};
}

}  // namespace

Result<void> ReadRankings(const Yaml& root, Project& project, sql::Engine& engine) {
  const auto ranking = [&](const Yaml& entry) { return ParseRanking(entry, project, engine); };
  const auto experiment = [&](const Yaml& entry) {
    return ParseExperiment(entry, project, engine);
  };
  PODIUM_TRY(ReadValues(root, "the project",
                        {{"ranking", EachEntry(ranking, "name: …"), project.rankings},
                         {"experiments", EachEntry(experiment, "name: …"), project.experiments}}));
  for (const ExperimentSpec& each : project.experiments) {
    for (const ExperimentSpec::Variant& variant : each.variants)
      std::ranges::find(project.rankings, variant.ranking, &RankingSpec::name)->log = true;
  }
  AddHistoryGroups(project);
  return AddImpressions(project);
}

Result<void> CheckUrlName(const Yaml& entry, std::string_view what) {
  if (!entry.key.empty() && ToLower(entry.key).find_first_not_of(
                                "abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos) {
    return {};
  }
  return Invalid(entry.place(), Format("`{}` cannot be {}'s name", entry.key, what),
                 "it is part of a URL: use letters, digits, `_` and `-`");
}

Result<void> CheckRankingExpression(const Sql& sql, std::string_view key, sql::Engine& engine) {
  const auto facts = sql::AnalyzeExpression(engine, sql.text);
  if (!facts) {
    return Invalid(PlaceIn(sql, facts.error().offset), facts.error().message, facts.error().hint);
  }
  if (facts->clock_reads.empty() && !facts->has_subquery) return {};
  return Invalid(
      sql.place, Format("`{}` sees only `user.*` and `item.*`, and what the request brings", key),
      "give a feature group what it needs, with `attributes` or `seconds_since`, or send it in "
      "`context`");
}

Result<Sql> RankingExpressionOf(const Yaml& value, sql::Engine& engine) {
  Sql sql = PODIUM_TRY(SqlOf(value));
  PODIUM_TRY(CheckRankingExpression(sql, value.key, engine));
  return sql;
}

Result<int64_t> ItemCountOf(const Yaml& value) {
  const int64_t n = ParseCount(PODIUM_TRY(TextOf(value)), kMostCandidates).value_or(0);
  if (n > 0) return n;
  return Invalid(
      value.place(),
      Format("`{}` must be a whole number from 1 to {}", value.key, WithThousands(kMostCandidates)),
      Format("write it like `{}: {}`", value.key, value.key == "n" ? 1000 : 2));
}

std::optional<double> ParseShare(std::string_view text) {
  double number = -1;
  const char* end = std::from_chars(text.begin(), text.end(), number).ptr;
  const std::string_view unit = Trim({end, text.end()});
  if (!std::isfinite(number) || number < 0 || (!unit.empty() && unit != "%")) return std::nullopt;
  return unit.empty() ? number : number / 100;
}

}  // namespace podium::project
