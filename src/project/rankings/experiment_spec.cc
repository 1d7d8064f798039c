#include <algorithm>

#include "base/text.h"
#include "project/rankings/rankings.h"
#include "project/specs/table_specs.h"
#include "project/sql_rules.h"

namespace podium::project {
namespace {

constexpr double kMostWeight = 1e9;

Result<ExperimentSpec::Variant> VariantOf(const Yaml& entry, const Names& rankings) {
  if (!std::ranges::contains(rankings, entry.key)) {
    return Invalid(entry.place(), Format("there is no ranking `{}`", entry.key),
                   rankings.empty() ? "define it under `ranking`"
                                    : Suggest(entry.key, rankings, "the rankings are"));
  }
  const std::optional<double> weight = ParseShare(PODIUM_TRY(LiteralOf(entry)));
  if (weight && *weight <= kMostWeight) return ExperimentSpec::Variant{entry.key, *weight};
  return WrongShape(entry, "a weight from 0 to a billion", Format("write `{}: 50`", entry.key));
}

Result<std::vector<ExperimentSpec::Variant>> VariantsOf(const Yaml& value, const Names& rankings) {
  std::vector<ExperimentSpec::Variant> variants;
  PODIUM_TRY(
      EachEntry(std::bind_back(VariantOf, std::cref(rankings)), "home: 50")(value, variants));
  if (std::ranges::all_of(variants, [](const auto& variant) { return variant.weight == 0; })) {
    return Invalid(value.place(), "`variants` gives no ranking a weight above 0",
                   "write it like `{home: 90, home_new: 10}`");
  }
  const auto is_percentage = [](const Yaml& entry) { return LiteralOf(entry)->ends_with('%'); };
  if (std::ranges::any_of(value.children, is_percentage) &&
      !std::ranges::all_of(value.children, is_percentage)) {
    return Invalid(value.place(), "`variants` mixes percentages with plain weights",
                   "write them all in the same way");
  }
  return variants;
}

}  // namespace

Result<ExperimentSpec> ParseExperiment(const Yaml& entry, const Project& project,
                                       sql::Engine& engine) {
  PODIUM_TRY(CheckUrlName(entry, "an experiment"));
  Names rankings(project.rankings.size());
  std::ranges::transform(project.rankings, rankings.begin(), &RankingSpec::name);
  if (std::ranges::contains(rankings, entry.key)) {
    return Invalid(entry.place(), Format("`{}` is already a ranking's name", entry.key),
                   "both would answer at one URL, so rename either");
  }
  ExperimentSpec spec{.name = entry.key, .place = entry.place()};
  PODIUM_TRY(ReadKeys(entry, Format("experiment `{}`", entry.key),
                      {{"variants", std::bind_back(VariantsOf, std::cref(rankings)), spec.variants,
                        "{home: 90, home_new: 10}"},
                       {"goal", SqlOf, spec.goal},
                       {"window", SpanOf, spec.window},
                       {"description", LiteralOf, spec.description}}));
  if (spec.goal) PODIUM_TRY(CheckRowExpression(engine, *spec.goal, "goal"));
  return spec;
}

}  // namespace podium::project
