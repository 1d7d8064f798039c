#include "serving/ranking/parts.h"

#include <algorithm>
#include <cmath>

#include "base/hash.h"

namespace podium::serving {
namespace {

std::vector<learning::Input> AllTreeInputs(const RankingParts& parts) {
  std::vector<learning::Input> inputs = learning::LearnedInputs(parts.spec);
  inputs.append_range(parts.group_inputs->inputs());
  return inputs;
}

bool HasQuickSql(const RankingParts& parts) {
  const auto is_quick = [](const auto& part) { return !part || part->traits().is_quick; };
  const bool writes_inputs = parts.spec.HasModel() || parts.spec.log;
  return is_quick(parts.score) && is_quick(parts.filter) &&
         std::ranges::all_of(parts.limits, is_quick) &&
         std::ranges::all_of(parts.selectors, is_quick) &&
         (!writes_inputs || parts.group_inputs->is_quick());
}

}  // namespace

Result<std::shared_ptr<RankingParts>> RankingParts::Make(const project::RankingSpec& spec,
                                                         Inputs inputs, Store& store) {
  auto parts = std::make_shared<RankingParts>(spec);
  parts->sql = PODIUM_TRY(RankingSql::Open(spec, std::move(inputs)));
  RankingSql& sql = *parts->sql;
  parts->score = sql.MakeScorer(spec.score);
  if (spec.filter) parts->filter = sql.MakeScorer(*spec.filter);
  for (const project::LimitSpec& limit : spec.limits) {
    parts->limits.push_back(PODIUM_TRY(sql.MakeSelector(limit.by)));
  }
  for (const project::NamedSql& value : spec.returned) {
    parts->selectors.push_back(PODIUM_TRY(sql.MakeSelector(value.sql)));
    parts->returned.push_back({value.name, parts->selectors.back()->type()});
  }
  parts->sources = PODIUM_TRY(MakeCandidateSources(spec, parts->sql, store));
  parts->group_inputs = PODIUM_TRY(TreeInputs::Make(spec, sql));
  parts->tree_inputs = AllTreeInputs(*parts);
  if (spec.model) parts->own_trees = PODIUM_TRY(OpenOwnTrees(spec, parts->tree_inputs));
  if (spec.explore > 0) parts->exposure = std::make_unique<Exposure>();
  parts->has_quick_sql = HasQuickSql(*parts);
  return parts;
}

RankingModel::RankingModel(const RankingParts& parts, learning::ModelPtr learned_model)
    : learned(std::move(learned_model)) {
  if (learned) version = learned->version;
  if (parts.own_trees) {
    trees = parts.own_trees->trees;
    places = parts.own_trees->places;
    version += (learned ? "+" : "") + HashHex(trees->text());
  } else if (learned && learned->trees) {
    trees = learned->trees;
    for (const std::string& name : trees->input_names()) {
      places.push_back(std::ranges::find(parts.tree_inputs, name, &learning::Input::name) -
                       parts.tree_inputs.begin());
    }
  }
  if (const std::shared_ptr<Group>& items = parts.inputs().items;
      items && (learned || parts.exposure)) {
    catalogue = FollowCatalogue(parts.spec.name, items, learned ? learned->items : nullptr);
  }
}

std::vector<double> RankingModel::Predict(std::span<const double> rows, size_t width) const {
  std::vector<double> scores(rows.size() / width);
  std::vector<double> chosen(scores.size() * places.size());
  auto next = chosen.begin();
  for (size_t row = 0; row < rows.size(); row += width) {
    for (const size_t place : places) *next++ = place < width ? rows[row + place] : NAN;
  }
  trees->Predict(chosen, scores);
  return scores;
}

}  // namespace podium::serving
