#include "stages/learning/trees/input_plan.h"

#include <algorithm>
#include <cctype>

#include "base/hash.h"
#include "base/text.h"
#include "project/ranking_sql.h"
#include "stages/learning/profile.h"
#include "stages/step/user_sql.h"

namespace podium::learning {
namespace {

/// A split keeps a bit for each code, so more would make models large. Texts that share a code are
/// one category.
constexpr uint64_t kCategoryCodes = 4096;

/// LightGBM refuses or changes spaces and JSON's punctuation in a name.
std::string PlainName(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0; }, '_');
  return name;
}

bool IsQuantity(const sql::Type& type) {
  return sql::IsNumber(type.kind) || type.kind == sql::Kind::kBoolean;
}

const sql::Column* FindMember(const std::vector<sql::Column>& columns,
                              const project::Reference& reference) {
  const sql::Column* side = sql::FindColumn(columns, reference.side);
  return side != nullptr ? sql::FindColumn(side->type.children, reference.member) : nullptr;
}

std::optional<PlannedInput> PlanCross(const project::NamedSql& cross,
                                      const std::vector<sql::Column>& columns) {
  const std::vector<project::Reference> references = project::ReferencesIn(cross.sql.text);
  if (references.size() != 2) return std::nullopt;
  const sql::Column* whole = FindMember(columns, references[0]);
  const sql::Column* key = FindMember(columns, references[1]);
  if (whole == nullptr || key == nullptr || whole->type.children.empty()) return std::nullopt;
  if (whole->type.kind == sql::Kind::kMap && !IsQuantity(whole->type.children[1].type))
    return std::nullopt;
  const sql::Type& theirs = whole->type.children[0].type;
  const sql::Type& ours =
      key->type.kind == sql::Kind::kList ? key->type.children[0].type : key->type;
  const bool match =
      ours.kind == sql::Kind::kVarchar ? theirs == ours : IsQuantity(ours) && IsQuantity(theirs);
  if (!match) return std::nullopt;
  return PlannedInput{{PlainName(cross.name)},
                      PlannedInput::Form::kCross,
                      references[0].side,
                      whole->name,
                      key->name};
}

std::vector<PlannedInput> AutomaticInputs(const project::RankingSpec& spec,
                                          const std::vector<sql::Column>& columns) {
  std::vector<PlannedInput> planned;
  for (const sql::Column& side : columns) {
    if (side.name == "context") continue;
    for (const auto& [name, type] : side.type.children) {
      const bool is_category = type.kind == sql::Kind::kVarchar;
      if (name == "id" || (!is_category && !IsQuantity(type))) continue;
      const Input input{PlainName(Format("{}__{}", side.name, name)), is_category};
      planned.push_back({input, PlannedInput::Form::kMember, side.name, name});
    }
  }
  for (const project::NamedSql& input : spec.inputs) {
    if (!project::IsCross(input)) continue;
    if (std::optional<PlannedInput> cross = PlanCross(input, columns))
      planned.push_back(*std::move(cross));
  }
  return planned;
}

bool HasDefaultNames(const std::vector<std::string>& names) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] != Format("Column_{}", i)) return false;
  }
  return true;
}

}  // namespace

Result<std::vector<PlannedInput>> PlanInputs(sql::Engine& engine, const project::RankingSpec& spec,
                                             const std::vector<sql::Column>& columns) {
  std::vector<PlannedInput> planned;
  const auto is_planned = [&](const std::string& name) {
    return std::ranges::any_of(planned, [&](const auto& each) { return each.input.name == name; });
  };
  for (PlannedInput& each : AutomaticInputs(spec, columns)) {
    while (is_planned(each.input.name)) each.input.name += '_';
    planned.push_back(std::move(each));
  }
  const std::vector<Input> learned = LearnedInputs(spec);
  for (const project::NamedSql& named : spec.inputs) {
    if (project::IsCross(named)) continue;
    if (std::ranges::contains(learned, named.name, &Input::name)) {
      return project::Invalid(named.sql.place,
                              Format("`learn` already gives an input `{}`", named.name),
                              "give this one another name");
    }
    std::erase_if(planned, [&](const auto& each) { return each.input.name == named.name; });
    const sql::Type type = PODIUM_TRY(step::BindExpression(engine, named.sql, columns));
    planned.push_back({.input = {named.name, type.kind == sql::Kind::kVarchar},
                       .form = PlannedInput::Form::kSql,
                       .sql = named.sql});
  }
  return planned;
}

std::vector<Input> LearnedInputs(const project::RankingSpec& spec) {
  std::vector<Input> inputs;
  if (!spec.learn) return inputs;
  const auto add = [&](std::string_view name) { inputs.push_back({std::string(name)}); };
  std::ranges::for_each(SignalNames(), add);
  std::ranges::for_each(kCatalogueInputs, add);
  return inputs;
}

double CategoryCode(std::string_view text) {
  return static_cast<double>(Hash64(text) % kCategoryCodes);
}

Result<OwnTrees> OpenOwnTrees(const project::RankingSpec& spec, std::span<const Input> available) {
  const project::ModelFile& file = *spec.model;
  const auto trees = Trees::Parse(file.text);
  if (!trees) {
    return project::Invalid(file.place, Format("`{}`: {}", file.path, trees.error().message),
                            trees.error().hint);
  }
  std::vector<std::string> all(available.size());
  std::ranges::transform(available, all.begin(), &Input::name);
  std::vector<std::string> wanted = (*trees)->input_names();
  if (HasDefaultNames(wanted) && !std::ranges::contains(all, wanted[0])) {
    std::vector<std::string> written;
    for (const project::NamedSql& input : spec.inputs) {
      if (!project::IsCross(input)) written.push_back(input.name);
    }
    if (wanted.size() != written.size() && wanted.size() != all.size()) {
      return project::Invalid(
          file.place,
          Format("`{}` takes {} without names, but `inputs` has {} and the ranking has {} in all",
                 file.path, Counted(std::ssize(wanted), "input"), written.size(), all.size()),
          "train it with `feature_name`, or on a data frame, so that they are matched by name");
    }
    wanted = wanted.size() == written.size() ? written : all;
  }
  OwnTrees own{*trees};
  for (const std::string& name : wanted) {
    own.places.push_back(std::ranges::find(all, name) - all.begin());
    if (own.places.back() < all.size()) continue;
    const std::string nearest = DidYouMean(name, all);
    return project::Invalid(
        file.place,
        Format("`{}` takes the input `{}`, which ranking `{}` lacks", file.path,
               Abbreviate(name, 80), spec.name),
        nearest.empty() ? "add it under `inputs`; the ranking has " + Join(all, ", ") : nearest);
  }
  return own;
}

}  // namespace podium::learning
