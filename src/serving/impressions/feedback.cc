#include "serving/impressions/feedback.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "project/ranking_sql.h"
#include "serving/impressions/attribution.h"
#include "serving/impressions/impression.h"
#include "serving/impressions/position_bias.h"

namespace podium::serving {
namespace {

using learning::LabelledList;

/// Training reads the newest so many.
constexpr int64_t kMostImpressionsRead = 1'000'000;

/// The most shown items tell enough of positions.
constexpr int64_t kMostItemsForBias = 10'000;

constexpr const char* kLoggedInputs = R"json({"input_names": ["VARCHAR"],
    "input_versions": "MAP(VARCHAR, VARCHAR)", "items": [{"inputs": ["DOUBLE"]}]})json";

std::vector<std::string> RankingsLearningLike(const project::Project& project,
                                              const project::RankingSpec& spec) {
  std::vector<std::string> names = {spec.name};
  for (const project::RankingSpec& other : project.rankings) {
    if (other.learn && other.learn->history == spec.learn->history) names.push_back(other.name);
  }
  return names;
}

Result<std::vector<double>> EstimateCorrections(sql::Engine& engine, const sql::Relation& lists,
                                                const sql::Relation& events) {
  const std::string query = PODIUM_SQL(R"(
      WITH shown AS (
        SELECT item, position, count(*) AS times
        FROM (SELECT unnest(items) AS item, generate_subscripts(items, 1) AS position FROM {lists})
        GROUP BY ALL),
      chosen AS (
        SELECT item, position, count(DISTINCT n) AS times
        FROM {events} SEMI JOIN {lists} USING (n) GROUP BY ALL),
      numbered AS (
        SELECT item, row_number() OVER (ORDER BY sum(times) DESC, item) - 1 AS number
        FROM shown GROUP BY item)
      SELECT number, position::BIGINT, shown.times, coalesce(chosen.times, 0)
      FROM shown JOIN numbered USING (item) LEFT JOIN chosen USING (item, position)
      WHERE number < {kMostItemsForBias} ORDER BY ALL)",
                                       lists, events, kMostItemsForBias);
  std::vector<Exposure> exposures;
  PODIUM_TRY(engine.ForEachBatch(query, [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      exposures.push_back({static_cast<uint32_t>(batch[0].At<int64_t>(row)),
                           static_cast<uint32_t>(batch[1].At<int64_t>(row)),
                           static_cast<float>(batch[2].At<int64_t>(row)),
                           static_cast<float>(batch[3].At<int64_t>(row))});
    }
  }));
  return InversePropensities(exposures);
}

std::optional<uint32_t> PlaceAmong(const std::vector<std::string>& sorted, std::string_view id) {
  const auto found = std::ranges::lower_bound(sorted, id);
  if (found == sorted.end() || *found != id) return std::nullopt;
  return found - sorted.begin();
}

Result<void> CorrectEvents(sql::Engine& engine, const sql::Relation& lists,
                           const sql::Relation& events, learning::Interactions& interactions) {
  const std::vector<double> corrections = PODIUM_TRY(EstimateCorrections(engine, lists, events));
  if (corrections.empty()) return {};
  const std::string query = PODIUM_SQL(R"(
      SELECT person, item, time, min(position)::BIGINT
      FROM {events} SEMI JOIN {lists} USING (n) GROUP BY ALL)",
                                       events, lists);
  const auto key = [](const learning::Interaction& event) {
    return std::tuple(event.user, event.time, event.item);
  };
  return engine.ForEachBatch(query, [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      const std::optional<uint32_t> user = PlaceAmong(interactions.users, batch[0].Text(row));
      const std::optional<uint32_t> item = PlaceAmong(interactions.items, batch[1].Text(row));
      if (!user || !item) continue;
      const int64_t position = std::min(batch[3].At<int64_t>(row), std::ssize(corrections));
      const std::tuple wanted(*user, batch[2].At<Micros>(row), *item);
      for (auto& event : std::ranges::equal_range(interactions.events, wanted, {}, key)) {
        if (event.weight > 0) event.correction = static_cast<float>(corrections[position - 1]);
      }
    }
  });
}

/// SQL for a list of where `logged` has each of `inputs`, from 1. It is null for one that was not
/// logged, or had other SQL then.
std::string PlacesOfInputs(const project::RankingSpec& spec,
                           std::span<const learning::Input> inputs) {
  const auto place_of = [&](const learning::Input& input) {
    std::string place =
        PODIUM_SQL("list_position(logged.input_names, {name})", sql::QuoteText(input.name));
    const auto own = std::ranges::find(spec.inputs, input.name, &project::NamedSql::name);
    if (own == spec.inputs.end() || project::IsCross(*own)) return place;
    const std::string version = sql::QuoteText(VersionOfInput(*own));
    return PODIUM_SQL("if(logged.input_versions[{name}] = {version}, {place}, NULL)",
                      sql::QuoteText(input.name), version, place);
  };
  return "[" + JoinEach(inputs, ", ", place_of) + "]::BIGINT[]";
}

enum ListColumn { kListUser, kListTime, kListItems, kListChosen, kListPlaces, kListValues };

/// A list of no success teaches nothing of order. Trees do not score one that has a seed.
std::string ListsQuery(const Attribution& attribution, const sql::Relation& lists,
                       const std::string& places, int64_t most_rows) {
  return PODIUM_SQL(R"(
      WITH kept AS (
        SELECT n, coalesce(list.person, chooser) AS person, time, items, chosen, _batch_id, _sequence
        FROM {lists} AS list
        JOIN (SELECT n, min(person) AS chooser, list(DISTINCT position::BIGINT) AS chosen
              FROM {events} GROUP BY n) USING (n)
        WHERE NOT is_seeded AND NOT is_degraded AND len(items) > 1
        QUALIFY sum(len(items)) OVER (ORDER BY n DESC) <= {most_rows})
      SELECT person, time, items, chosen, {places},
        list_transform(logged.items, lambda item: item.inputs)
      FROM (SELECT kept.*, from_json(_data, {kLoggedInputs}) AS logged
            FROM kept JOIN {records} USING (_batch_id, _sequence))
      ORDER BY n)",
                    lists, attribution.events, most_rows, places, sql::QuoteText(kLoggedInputs),
                    attribution.records);
}

LabelledList ReadList(const sql::Batch& batch, size_t row) {
  LabelledList list{std::string(batch[kListUser].Text(row)), batch[kListTime].At<Micros>(row)};
  const sql::ItemRange items = batch[kListItems].Items(row);
  const sql::ItemRange places = batch[kListPlaces].Items(row);
  const sql::Vector& place = batch[kListPlaces].child(0);
  const sql::Vector& rows = batch[kListValues].child(0);
  list.examples.items.reserve(items.length);
  list.examples.inputs.reserve(items.length * places.length);
  list.positions.reserve(items.length);
  for (uint64_t i = 0; i < items.length; ++i) {
    list.examples.items.emplace_back(batch[kListItems].child(0).Text(items.offset + i));
    list.positions.push_back(static_cast<int32_t>(i + 1));
    const sql::ItemRange values = rows.Items(batch[kListValues].Items(row).offset + i);
    for (uint64_t j = places.offset; j < places.offset + places.length; ++j) {
      const uint64_t index = place.IsNull(j) ? values.length : place.At<int64_t>(j) - 1;
      const bool is_known = index < values.length && !rows.child(0).IsNull(values.offset + index);
      list.examples.inputs.push_back(is_known ? rows.child(0).Real(values.offset + index) : NAN);
    }
  }
  list.labels.resize(items.length);
  const sql::ItemRange chosen = batch[kListChosen].Items(row);
  for (uint64_t i = 0; i < chosen.length; ++i) {
    list.labels[batch[kListChosen].child(0).At<int64_t>(chosen.offset + i) - 1] = 1;
  }
  return list;
}

}  // namespace

Result<std::vector<LabelledList>> ReadFeedback(const step::Context& context,
                                               const project::RankingSpec& spec,
                                               std::span<const learning::Input> inputs,
                                               learning::Interactions& interactions,
                                               int64_t most_bytes) {
  const EventSource source = PODIUM_TRY(EventSource::Of(context.project, spec));
  const std::optional<Attribution> attribution =
      PODIUM_TRY(Attribution::Make(context, source, kMostImpressionsRead));
  std::vector<LabelledList> shown;
  if (!attribution || attribution->events.rows() == 0) return shown;

  const std::string names = sql::QuoteTexts(RankingsLearningLike(context.project, spec));
  const sql::Relation lists = PODIUM_RELATION("FROM {impressions} WHERE ranking IN ({names})",
                                              attribution->impressions, names);
  PODIUM_TRY(CorrectEvents(context.engine(), lists, attribution->events.name(), interactions));

  // The engine holds each row too, until all have been read.
  const auto row_bytes = static_cast<int64_t>(2 * ((inputs.size() * sizeof(double)) + 64));
  const std::string query =
      ListsQuery(*attribution, lists, PlacesOfInputs(spec, inputs), most_bytes / row_bytes);
  PODIUM_TRY(context.engine().ForEachBatch(query, [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) shown.push_back(ReadList(batch, row));
  }));
  return shown;
}

}  // namespace podium::serving
