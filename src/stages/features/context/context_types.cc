#include "stages/features/context/context_types.h"

#include <algorithm>

#include "base/text.h"
#include "project/ranking_sql.h"
#include "project/yaml/source_text.h"
#include "stages/features/context/uses.h"
#include "stages/features/score_inputs.h"
#include "stages/step/user_sql.h"

namespace podium::features {
namespace {

/// One field's type may follow from another's, and that from a third's.
constexpr int kRounds = 3;
/// Each further one multiplies the statements to bind.
constexpr size_t kMostTriedFields = 3;

Use UseOfKey(std::string_view key, const std::vector<sql::Column>& sides) {
  using enum Use::Strength;
  const sql::Type number{sql::Kind::kDouble};
  if (key == "filter") return {{sql::Kind::kBoolean}};
  if (key == "to") return {sql::Type::ListOf(number)};
  if (key == "from") return {sql::Type::ListOf(sides[0].type.children[0].type), kGuess, true};
  if (key == "return" || key == "limit_per") return {{sql::Kind::kJson}, kNone};
  return key == "inputs" ? Use{number, kGuess, true} : Use{number};
}

/// The type that suits both, if any does.
std::optional<sql::Type> Narrower(const sql::Type& one, const sql::Type& other) {
  using sql::Kind;
  if (one == other) return one;
  if (one.kind == Kind::kList && other.kind == Kind::kList)
    return Narrower(one.children[0].type, other.children[0].type).transform(sql::Type::ListOf);
  if (sql::IsNumber(one.kind) && sql::IsNumber(other.kind)) return sql::Type{Kind::kBigInt};
  if (one.IsTime() && (other.IsTime() || other.kind == Kind::kVarchar)) return one;
  return other.IsTime() && one.kind == Kind::kVarchar ? std::optional(other) : std::nullopt;
}

Result<void> Merge(const project::Sql& sql, const std::string& field, const Use& use,
                   UseFinder::Uses& uses) {
  if (field.contains('.') && !sql.text.contains('"') && !sql.text.contains("['")) {
    return project::Invalid(sql.place, Format("`context.{}` is inside another field", field),
                            Format("send it flat, as `context.{}`", ReplaceAll(field, ".", "_")));
  }
  Use& known = uses.try_emplace(field, use).first->second;
  const std::optional<sql::Type> both = Narrower(known.type, use.type);
  const bool holds_ids = both && known.type == use.type && use.type.kind != sql::Kind::kDouble &&
                         (known.is_lenient || use.is_lenient);
  if (use.strength > known.strength) {
    known = use;
  } else if (use.strength == known.strength && both) {
    known.type = *both;
    known.is_lenient = both->kind == sql::Kind::kDouble ? known.is_lenient && use.is_lenient
                                                        : known.is_lenient || use.is_lenient;
  } else if (use.strength == Use::Strength::kSure) {
    return project::Invalid(
        sql.place,
        Format("`context.{}` is used as {}, and also as {}", field,
               DescribeField(known.type, false), DescribeField(use.type, false)),
        "use two fields, or cast it where it is the other");
  }
  known.is_lenient |= holds_ids;
  return {};
}

Result<std::vector<ContextField>> NamedFields(const std::vector<project::KeyedSql>& expressions) {
  std::vector<ContextField> fields;
  for (const auto& [key, sql] : expressions) {
    for (const project::Reference& reference : project::ReferencesIn(sql->text)) {
      if (reference.side != "context") continue;
      if (reference.member.empty()) {
        return project::Invalid(project::PlaceIn(*sql, reference.offset),
                                "`context` needs a field's name", "write it like `context.device`");
      }
      const auto is_same = [&](const ContextField& field) {
        return EqualsIgnoringCase(field.column.name, reference.member);
      };
      if (std::ranges::none_of(fields, is_same))
        fields.push_back({.column = {reference.member, UsualTypes().front()}});
    }
  }
  return fields;
}

/// Gives each of `open` the first usual type with which `binds`. False if there are none such.
bool TryTypes(std::span<ContextField* const> open, const std::function<bool()>& binds) {
  if (open.empty()) return binds();
  const ContextField before = *open[0];
  if (TryTypes(open.subspan(1), binds)) return true;
  for (const sql::Type& type : UsualTypes()) {
    *open[0] = {{before.column.name, type}};
    if (TryTypes(open.subspan(1), binds)) return true;
  }
  *open[0] = before;
  return false;
}

}  // namespace

Result<std::vector<ContextField>> InferContext(sql::Engine& engine,
                                               const project::RankingSpec& spec,
                                               const std::vector<sql::Column>& sides) {
  std::vector<project::KeyedSql> expressions = project::ExpressionsOf(spec);
  std::erase_if(expressions,
                [](const auto& each) { return !project::Reads(each.sql->text, "context"); });
  std::vector<ContextField> fields = PODIUM_TRY(NamedFields(expressions));
  UseFinder::Uses uses;
  UseFinder finder(engine, sides, uses);
  for (int round = 0; round < kRounds; ++round) {
    for (const auto& [key, sql] : expressions) {
      for (const auto& [field, use] : finder.Find(sql->text, UseOfKey(key, sides)))
        PODIUM_TRY(Merge(*sql, field, use, uses));
    }
  }
  for (ContextField& field : fields) {
    const auto use = uses.find(ToLower(field.column.name));
    if (use != uses.end()) field = {{field.column.name, use->second.type}, use->second.is_lenient};
  }

  // What the trees of the expressions did not settle, binding may.
  for (const auto& [key, sql] : expressions) {
    std::vector<ContextField*> open;
    for (ContextField& field : fields) {
      const auto use = uses.find(ToLower(field.column.name));
      const bool is_named = std::ranges::any_of(project::ReferencesIn(sql->text), [&](auto& each) {
        return each.side == "context" && EqualsIgnoringCase(each.member, field.column.name);
      });
      if (is_named && (use == uses.end() || use->second.strength < Use::Strength::kLikely))
        open.push_back(&field);
    }
    open.resize(std::min(open.size(), kMostTriedFields));
    TryTypes(open, [&] {
      return step::BindExpression(engine, *sql, AllColumns(sides, fields, true)).has_value();
    });
  }
  return fields;
}

std::string DescribeField(const sql::Type& type, bool is_lenient) {
  const auto plural = [&](const sql::Type& item) -> std::string {
    const std::string one = DescribeField(item, is_lenient);
    if (item.kind == sql::Kind::kBoolean) return "booleans";
    if (item.kind == sql::Kind::kVarchar && is_lenient) return "ids";
    return item.children.empty() && !item.IsTime() ? one.substr(one.find(' ') + 1) + "s"
                                                   : "such values";
  };
  switch (type.kind) {
    case sql::Kind::kBoolean:
      return "true or false";
    case sql::Kind::kDouble:
      return "a number";
    case sql::Kind::kBigInt:
      return "a whole number";
    case sql::Kind::kVarchar:
      return is_lenient ? "a string or a whole number" : "a string";
    case sql::Kind::kList:
      return "a list of " + plural(type.children[0].type);
    case sql::Kind::kMap:
      return "an object of " + plural(type.children[1].type);
    default:
      return "a time such as 2026-05-01T09:30:00Z";
  }
}

}  // namespace podium::features
