#include <algorithm>

#include "base/text.h"
#include "io/sql/analysis/sql_tokens.h"
#include "project/ranking_sql.h"
#include "project/rankings/rankings.h"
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

bool IsWord(std::string_view text) {
  return !text.empty() && !IsDigit(text[0]) &&
         ToLower(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") ==
             std::string::npos;
}

Result<JoinedGroup> JoinedGroupOf(const Yaml& entry, const Project& project) {
  const Names taken = {"user",  "item", "context", "model", "user_id", "anonymous_id",
                       "items", "k",    "explain", "seed",  "exclude"};
  if (!IsWord(entry.key) || entry.key != ToLower(entry.key)) {
    return Invalid(entry.place(), Format("`{}` cannot be a name under `with`", entry.key),
                   "use lower-case letters, digits and `_`, as in `with: {session: session}`");
  }
  if (std::ranges::contains(taken, entry.key)) {
    return Invalid(entry.place(),
                   Format("`{}` already has a meaning in a ranking or its requests", entry.key),
                   "give the group another name here, as in `with: {other: GROUP}`");
  }
  return JoinedGroup{entry.key, PODIUM_TRY(GroupOf(entry, project))};
}

/// An item of a list, such as `item.price`, is named after its last word.
Result<std::string> LastWordOf(const Sql& sql, std::string_view key) {
  const std::vector<sql::Token> tokens = sql::Tokenize(sql.text);
  if (tokens.size() == 3 && tokens[1].text == ".") return tokens[2].Name();
  return Invalid(sql.place, Format("`{}` needs a name", Abbreviate(Trim(sql.text), 60)),
                 Format("write `{}` as a map, as in `{{net_price: item.price * 0.8}}`", key));
}

/// A map of names to SQL, or a list of such maps and of plain members.
Result<std::vector<NamedSql>> NamedExpressionsOf(const Yaml& value, sql::Engine& engine) {
  std::vector<NamedSql> all;
  for (const Yaml* item : ItemsOf(value)) {
    for (const Yaml& entry : item->children) {
      if (item->kind != Yaml::Kind::kMap) return WrongShape(*item, "SQL", "remove the brackets");
      if (entry.after_comma) {
        return Invalid(entry.place(), Format("`{}` has no SQL", entry.key),
                       "inside `{…}`, put quotes around SQL that holds a comma");
      }
      all.emplace_back(entry.key, PODIUM_TRY(SqlOf(entry)));
    }
    if (item->kind == Yaml::Kind::kMap || item->kind == Yaml::Kind::kList) continue;
    const Sql sql = PODIUM_TRY(SqlOf(*item));
    all.emplace_back(PODIUM_TRY(LastWordOf(sql, value.key)), sql);
  }
  Names names;
  for (const auto& [name, sql] : all) {
    PODIUM_TRY(CheckRankingExpression(sql, value.key, engine));
    if (FindName(names, name) != nullptr) {
      return Invalid(sql.place, Format("`{}` has two values named `{}`", value.key, name),
                     "write it as a map, and give each a name of its own");
    }
    names.push_back(name);
  }
  return all;
}

Result<std::vector<NamedSql>> NamedInputsOf(const Yaml& value, sql::Engine& engine) {
  std::vector<NamedSql> inputs = PODIUM_TRY(NamedExpressionsOf(value, engine));
  for (const auto& [name, sql] : inputs) {
    if (IsWord(name) && !name.contains(kCrossMark)) continue;
    return Invalid(sql.place, Format("`{}` cannot be an input's name", name),
                   Format("use letters, digits and `_`, but not `{}`", kCrossMark));
  }
  return inputs;
}

Result<std::vector<NamedSql>> ReturnedOf(const Yaml& value, sql::Engine& engine) {
  const Names taken = {"id", "score", "reason", "because", "inputs"};
  std::vector<NamedSql> returned = PODIUM_TRY(NamedExpressionsOf(value, engine));
  for (const auto& [name, sql] : returned) {
    if (!std::ranges::contains(taken, name)) continue;
    return Invalid(sql.place, Format("each item of an answer already has `{}`", name),
                   Format("give it another name, as in `return: {{own_{}: {}}}`", name,
                          Abbreviate(Trim(sql.text), 60)));
  }
  return returned;
}

Result<LimitSpec> LimitOf(const Yaml& entry, sql::Engine& engine) {
  const Sql by{entry.key, entry.place()};
  PODIUM_TRY(CheckRankingExpression(by, "limit_per", engine));
  return LimitSpec{by, PODIUM_TRY(ItemCountOf(entry))};
}

Result<double> ExploredShareOf(const Yaml& value) {
  const std::optional<double> share = ParseShare(PODIUM_TRY(TextOf(value)));
  if (share && *share <= 1) return *share;
  return WrongShape(value, "a share from 0 to 1", "write it like `0.1` or `10%`");
}

/// Each key is computed at its own step, when only some things are known.
Result<void> CheckSides(const RankingSpec& spec, const KeyedSql& expression) {
  const std::string_view key = expression.key;
  for (const Reference& reference : ReferencesIn(expression.sql->text)) {
    const std::string& side = reference.side;
    const Place place = PlaceIn(*expression.sql, reference.offset);
    const bool is_of_request = side == "user" || side == "context" ||
                               std::ranges::contains(spec.with, side, &JoinedGroup::name);
    if (key == "top" && is_of_request) {
      return Invalid(place, "`top` sees only `item.*`, since it chooses once for all users",
                     Format("use `{}.*` in `score` or `filter`", side));
    }
    if ((key == "from" || key == "to") && side == "item") {
      return Invalid(place,
                     Format("`{}` cannot read `item`, since it is what finds the items", key),
                     "use `user.*`, `context.*` or a `with` group");
    }
    if (side != "model") continue;
    if (key != "score") {
      return Invalid(place, Format("`{}` cannot read `model`", key), "only `score` sees it");
    }
    if (!spec.HasModel())
      return Invalid(place, "this ranking has no model", "add `learn`, or `model: FILE`");
  }
  if (key != "limit_per" || Reads(expression.sql->text, "item")) return {};
  return Invalid(expression.sql->place,
                 Format("`{}` is the same for all items", Abbreviate(expression.sql->text, 60)),
                 "name a value of the item, as in `limit_per: {item.category: 2}`");
}

Result<void> CheckWhole(const Yaml& entry, const std::string& owner, const RankingSpec& spec) {
  if (spec.item.empty() && !spec.learn) return MissingKey(entry, owner, "item", "item");
  if (entry.Find("score") == nullptr && !spec.HasModel()) {
    return Invalid(entry.place(), owner + " has no `score`",
                   "add it, as in `score: item.views_7d`, or else add `learn` or `model`");
  }
  for (const CandidateSpec& source : spec.candidates) {
    const bool is_top = source.kind == CandidateSpec::Kind::kTop;
    if (!spec.item.empty() || (!is_top && source.kind != CandidateSpec::Kind::kNearest)) continue;
    return Invalid(source.sql.place,
                   Format("`{}` needs the items' values", is_top ? "top" : "nearest"),
                   "add `item: GROUP` to the ranking");
  }
  for (const KeyedSql& expression : ExpressionsOf(spec)) PODIUM_TRY(CheckSides(spec, expression));
  return {};
}

}  // namespace

Result<RankingSpec> ParseRanking(const Yaml& entry, const Project& project, sql::Engine& engine) {
  PODIUM_TRY(CheckUrlName(entry, "a ranking"));
  RankingSpec spec{.name = entry.key, .place = entry.place(), .score = {"model", entry.place()}};
  const auto in_project = [&](auto parse) { return std::bind_back(parse, std::cref(project)); };
  const auto in_engine = [&](auto parse) { return std::bind_back(parse, std::ref(engine)); };
  const std::string owner = Format("ranking `{}`", entry.key);
  PODIUM_TRY(ReadKeys(
      entry, owner,
      {{"learn", std::bind_back(ParseLearn, std::cref(project), std::ref(engine)), spec.learn},
       {"user", in_project(GroupOf), spec.user},
       {"item", in_project(GroupOf), spec.item},
       {"with", EachEntry(in_project(JoinedGroupOf), "session: session"), spec.with},
       {"inputs", in_engine(NamedInputsOf), spec.inputs},
       {"model", in_project(ReadModelFile), spec.model},
       {"score", in_engine(RankingExpressionOf), spec.score},
       {"filter", in_engine(RankingExpressionOf), spec.filter},
       {"candidates", EachItem(in_engine(ParseCandidates)), spec.candidates},
       {"limit_per", EachEntry(in_engine(LimitOf), "item.category: 2"), spec.limits},
       {"explore", ExploredShareOf, spec.explore},
       {"return", in_engine(ReturnedOf), spec.returned},
       {"log", BoolOf, spec.log},
       {"description", LiteralOf, spec.description}}));
  PODIUM_TRY(CheckWhole(entry, owner, spec));
  AddCrosses(project, spec);
  return spec;
}

}  // namespace podium::project
