#include "serving/impressions/experiment_report.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "serving/impressions/impression.h"

namespace podium::serving {
namespace {

/// With more, weights are amounts, and no kinds of event.
constexpr int64_t kMostWeightsShown = 8;

/// Those of the first variant that learns, or else of the first.
Result<EventSource> EventsOfExperiment(const project::Project& project,
                                       const project::ExperimentSpec& spec) {
  const project::RankingSpec* chosen = nullptr;
  for (const project::ExperimentSpec::Variant& variant : spec.variants) {
    const project::RankingSpec& ranking =
        *std::ranges::find(project.rankings, variant.ranking, &project::RankingSpec::name);
    if (chosen == nullptr || (ranking.learn && !chosen->learn)) chosen = &ranking;
  }
  EventSource source = PODIUM_TRY(EventSource::Of(project, *chosen));
  source.goal = spec.goal;
  source.window = spec.window.value_or(kAttributionWindow);
  return source;
}

class ExperimentCounter {
 public:
  ExperimentCounter(sql::Engine& engine, const Attribution& attribution, ExperimentReport& report)
      : engine_(engine),
        events_(attribution.events.name()),
        report_(report),
        served_(PODIUM_RELATION("FROM {impressions} WHERE experiment = {name}",
                                attribution.impressions, sql::QuoteText(report.name))) {}

  Result<void> Count() {
    const sql::TextRows last = PODIUM_TRY(engine_.Texts(PODIUM_SQL(R"(
        SELECT shares FROM {served} GROUP BY shares
        ORDER BY len(json_keys(shares)) > 1 DESC, max(n) DESC LIMIT 1)",
                                                                   served_)));
    if (last.empty()) return {};
    const std::string shares = sql::QuoteText(last[0][0].value_or("{}"));
    lists_ = PODIUM_RELATION("FROM {served} WHERE shares = {shares} AND person IS NOT NULL",
                             served_, shares);
    PODIUM_TRY(ReadShares(shares));
    PODIUM_TRY(CountImpressions(shares));
    PODIUM_TRY(CountPeople());
    report_.rates = PODIUM_TRY(RatesOf(events_));
    return BreakDown();
  }

 private:
  /// The project may no longer have all of those variants.
  Result<void> ReadShares(const std::string& shares) {
    auto& variants = report_.variants;
    for (auto& variant : variants) variant.share = 0;
    for (const auto& row : PODIUM_TRY(
             engine_.Texts(PODIUM_SQL("SELECT key, value FROM json_each({shares})", shares)))) {
      auto known = std::ranges::find(variants, *row[0], &ExperimentReport::Variant::ranking);
      if (known == variants.end()) known = variants.insert(known, {*row[0]});
      known->share = std::stod(*row[1]);
    }
    const auto name_of = [](const auto& variant) { return sql::QuoteText(variant.ranking); };
    variant_ =
        Format("(list_position([{}], ranking) - 1)::BIGINT", JoinEach(variants, ", ", name_of));
    return {};
  }

  Result<void> CountImpressions(const std::string& shares) {
    const std::string query = PODIUM_SQL(R"(
        SELECT count(*) FILTER (NOT is_current), count(*) FILTER (is_current AND person IS NULL),
          min(time) FILTER (is_current), max(time) FILTER (is_current)
        FROM (SELECT *, shares = {shares} AS is_current FROM {served}))",
                                         shares, served_);
    return engine_.ForEachBatch(query, [&](const sql::Batch& batch) {
      report_.impressions_under_other_weights = batch[0].At<int64_t>(0);
      report_.impressions_without_person = batch[1].At<int64_t>(0);
      report_.first_impression = batch[2].At<Micros>(0);
      report_.last_impression = batch[3].At<Micros>(0);
    });
  }

  /// Only a person's first variant is sure to be drawn by the weights, whatever they did next.
  Result<void> CountPeople() {
    const std::string query = PODIUM_SQL(R"(
        SELECT first, count(*), count(*) FILTER (saw_several)
        FROM (SELECT arg_min({variant}, n) AS first, min(ranking) <> max(ranking) AS saw_several
              FROM {lists} GROUP BY person)
        GROUP BY first)",
                                         variant_, lists_);
    PODIUM_TRY(engine_.ForEachBatch(query, [&](const sql::Batch& batch) {
      for (size_t row = 0; row < batch.rows(); ++row) {
        report_.variants[batch[0].At<int64_t>(row)].first_people = batch[1].At<int64_t>(row);
        report_.people_in_several += batch[2].At<int64_t>(row);
      }
    }));
    const auto each = [&](auto member) {
      return report_.variants | std::views::transform(member) | std::ranges::to<std::vector>();
    };
    report_.sample_ratio_p = TestSampleRatio(each(&ExperimentReport::Variant::first_people),
                                             each(&ExperimentReport::Variant::share));
    return {};
  }

  Result<std::vector<Rate>> RatesOf(const sql::Relation& events) {
    const std::string query = PODIUM_SQL(R"(
        SELECT dense_rank() OVER (ORDER BY person), {variant}, count(*), count(is_success)
        FROM {lists} LEFT JOIN (SELECT DISTINCT n, true AS is_success FROM {events}) USING (n)
        GROUP BY person, ranking ORDER BY 1, 2)",
                                         variant_, lists_, events);
    std::vector<Tally> tallies;
    PODIUM_TRY(engine_.ForEachBatch(query, [&](const sql::Batch& batch) {
      for (size_t row = 0; row < batch.rows(); ++row) {
        tallies.push_back({batch[0].At<int64_t>(row),
                           static_cast<size_t>(batch[1].At<int64_t>(row)),
                           batch[2].At<int64_t>(row), batch[3].At<int64_t>(row)});
      }
    }));
    return CompareRates(tallies, report_.variants.size());
  }

  Result<void> BreakDown() {
    const sql::TextRows weights =
        PODIUM_TRY(engine_.Texts(PODIUM_SQL(R"(
        SELECT DISTINCT weight FROM {events} SEMI JOIN {lists} USING (n)
        WHERE isfinite(weight) ORDER BY 1 LIMIT {kMostWeightsShown} + 1)",
                                            events_, lists_, kMostWeightsShown)));
    if (weights.size() < 2 || std::ssize(weights) > kMostWeightsShown) return {};
    report_.by_weight.reserve(weights.size());
    for (const auto& row : weights) {
      const std::string& weight = *row[0];
      std::vector<Rate> rates = PODIUM_TRY(RatesOf(PODIUM_RELATION(
          "FROM {events} WHERE weight = {weight}::DOUBLE", events_, sql::QuoteText(weight))));
      report_.by_weight.push_back({std::strtod(weight.c_str(), nullptr), std::move(rates)});
    }
    return {};
  }

  sql::Engine& engine_;
  sql::Relation events_;
  ExperimentReport& report_;
  sql::Relation served_;
  sql::Relation lists_;  ///< Those of them that are compared.
  std::string variant_;  ///< SQL for a list's place among the report's variants.
};

}  // namespace

Result<ExperimentReport> ReportExperiment(const step::Context& context,
                                          const project::ExperimentSpec& spec) {
  ExperimentReport report{spec.name, PODIUM_TRY(EventsOfExperiment(context.project, spec))};
  report.variants.reserve(spec.variants.size());
  for (const project::ExperimentSpec::Variant& variant : spec.variants) {
    report.variants.push_back({variant.ranking, ShareOf(spec, variant)});
  }
  report.rates.resize(report.variants.size());
  const std::optional<Attribution> attribution =
      PODIUM_TRY(Attribution::Make(context, report.events));
  if (attribution) PODIUM_TRY(ExperimentCounter(context.engine(), *attribution, report).Count());
  return report;
}

}  // namespace podium::serving
