#pragma once

#include <cmath>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "base/text.h"
#include "serving/ranking/sql_scorer.h"
#include "stages/features/score_inputs.h"
#include "support/expect.h"

namespace podium::serving {

using sql::Kind;
using sql::Type;
using sql::Value;

/// Makes expressions by replacing each letter in braces by another of that sort.
class Grammar {
 public:
  explicit Grammar(unsigned seed) : dice_(seed) {}

  std::string Make(char sort, int depth) {
    const std::vector<std::string> forms =
        Split(depth == 0 ? leaves_.at(sort) : forms_.at(sort), ";");
    std::string text = forms[dice_() % forms.size()];
    for (size_t at = text.find('{'); at != std::string::npos; at = text.find('{')) {
      text.replace(at, 3, Make(text[at + 1], static_cast<int>(dice_() % depth)));
    }
    return "(" + text + ")";
  }

 private:
  const std::map<char, std::string> leaves_ = {
      {'n',
       "item.x;user.x;item.n;item.n;user.n;2::DOUBLE;0::DOUBLE;-1.5::DOUBLE;user.counts[item.tag];"
       "len(user.tags)::DOUBLE;list_dot_product(user.v, item.v);list_cosine_similarity(user.v, "
       "item.v)"},
      {'t', "item.tag;user.tag;'a';'b'"},
      {'b',
       "true;false;item.flag;item.id = user.id;item.id > 2;list_contains(user.tags, item.tag)"}};
  const std::map<char, std::string> forms_ = {
      {'n',
       "{n} + {n};{n} - {n};{n} * 0.1;{n} * {n};{n} / {n};-{n};{n} ** 2;pow({n}, "
       "{n});ln({n});log({n});"
       "log2({n});sqrt({n});exp({n});abs({n});floor({n});ceil({n});tanh({n});coalesce({n}, 0);"
       "least({n}, {n});greatest({n}, {n}, 1);nullif({n}, 0);if({b}, {n}, {n});{b}::INT * {n};"
       "CASE WHEN {b} THEN {n} END;CASE {t} WHEN 'a' THEN {n} WHEN 'b' THEN 1 ELSE {n} END"},
      {'t', "coalesce({t}, {t});greatest({t}, {t})"},
      {'b',
       "item.x < user.n;item.x >= item.n;item.x = user.x;{t} <> {t};{t} <= {t};{b} AND {b};{b} OR "
       "{b};"
       "NOT {b};{t} IS NULL;item.x IS NOT NULL;item.x BETWEEN 0 AND user.n;{t} IN ('a', {t});"
       "item.n NOT IN (0, user.x)"}};
  std::mt19937 dice_;
};

inline Value Nested(std::vector<Value> parts) {
  return {.is_null = false, .parts = std::move(parts)};
}

/// Users and items with a member of each type.
class ScoreWorld {
 protected:
  Entity MakeEntity() {
    const auto pick = [&](std::vector<Value> choices) { return choices[dice_() % choices.size()]; };
    const auto real = [](double number) { return Value::OfReal(number); };
    const auto whole = [](Int128 number) { return Value::OfInteger(number, {Kind::kBigInt}); };
    const Value a = Value::OfText("a");
    const Value b = Value::OfText("b");
    return {pick({whole(1), whole(Int128{1} << 60), whole((Int128{1} << 60) + 1), {}}),
            std::make_shared<const Row>(Row{
                .values = {pick({{}, real(0), real(-2.5), real(0.75), real(NAN), real(INFINITY)}),
                           pick({whole(0), whole(1), whole(7)}),
                           pick({{}, a, b, Value::OfText("é")}), pick({{}, whole(0), whole(1)}),
                           pick({Nested({}), Nested({a, whole(3), b, {}})}),
                           pick({{}, Nested({}), Nested({b, {}}), Nested({a, b})}),
                           pick({{},
                                 Nested({real(1), real(-2)}),
                                 Nested({real(3), real(0.5)}),
                                 Nested({real(0), real(0)}),
                                 Nested({real(1)})})}})};
  }

  std::mt19937 dice_{1};
  Sandbox sandbox_{testing::Must(sql::OpenSandbox())};
  std::vector<sql::Column> members_ = features::ScoreMembers(
      {"id", {Kind::kBigInt}},
      {{"x", {Kind::kDouble}},
       {"n", {Kind::kBigInt}},
       {"tag", {}},
       {"flag", {Kind::kBoolean}},
       {"counts", {.kind = Kind::kMap, .children = {{"key", {}}, {"value", {Kind::kBigInt}}}}},
       {"tags", Type::ListOf({})},
       {"v", Type::ListOf({Kind::kFloat})}});
  std::vector<sql::Column> inputs_ = features::ScoreInputs(members_, members_);
};

}  // namespace podium::serving
