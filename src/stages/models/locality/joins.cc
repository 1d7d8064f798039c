#include "stages/models/locality/joins.h"

#include <algorithm>
#include <utility>

namespace podium::models::locality {
namespace {

using iceberg::Json;

/// `comparison` has a `left` and a `right`, whose columns are counted from `right_offset`.
void AddEquality(const Json& comparison, const std::string& type, size_t right_offset,
                 Grain::Kind kind, Equalities& equalities) {
  const bool matches_nulls = type == "COMPARE_NOT_DISTINCT_FROM";
  if (type != "COMPARE_EQUAL" && !matches_nulls) return;
  const std::optional<size_t> left = SourceColumn(comparison.Peek("left"), kind);
  const std::optional<size_t> right = SourceColumn(comparison.Peek("right"), kind);
  if (!left || !right) return;
  const size_t other = *right + right_offset;
  equalities.push_back({std::min(*left, other), std::max(*left, other), matches_nulls});
}

/// The equalities between a column of the left side and one of the right.
Equalities ConditionsOf(const Json& step, const FilterAbove& filter, size_t left_width,
                        size_t width, Grain::Kind kind) {
  Equalities equalities;
  if (step.Peek("type").String() == "LOGICAL_CROSS_PRODUCT") {
    equalities = filter.equalities;
  } else if (step.Peek("condition").exists()) {
    equalities = EqualitiesIn({step.Peek("condition")}, kind);
  }
  for (const Json& condition : step.Peek("conditions").Items()) {
    AddEquality(condition, condition.Peek("comparison").String(), left_width, kind, equalities);
  }
  std::erase_if(equalities, [&](const Equality& equality) {
    return equality.first >= left_width || equality.second < left_width || equality.second >= width;
  });
  return equalities;
}

void ReplaceCarriers(Lineage& side, Role carriers_become) {
  for (Role& role : side.columns) role = role == Role::kCarrier ? carriers_become : Role::kNone;
}

/// Counts each row of a constant side, such as a calendar, to the part that it is matched with.
/// One column decides, since two may disagree in a row that finds no match.
void AdoptCarrier(const Equalities& equalities, Lineage& left, Lineage& right) {
  const size_t left_width = left.columns.size();
  for (const Equality& equality : equalities) {
    const size_t second = equality.second - left_width;
    if (left.Carries(equality.first) || right.Carries(second)) {
      left.columns[equality.first] = right.columns[second] = Role::kCarrier;
      break;
    }
  }
  left.reads_input = right.reads_input = true;
}

bool AreLinked(const Equalities& equalities, const Lineage& left, const Lineage& right) {
  return std::ranges::any_of(equalities, [&](const Equality& equality) {
    return left.Carries(equality.first) && right.Carries(equality.second - left.columns.size());
  });
}

}  // namespace

Equalities EqualitiesIn(const std::vector<Json>& predicates, Grain::Kind kind) {
  Equalities equalities;
  for (const Json& predicate : predicates) {
    const std::string type = predicate.Peek("type").String();
    if (type == "CONJUNCTION_AND") {
      equalities.append_range(EqualitiesIn(predicate.Peek("children").Items(), kind));
    } else {
      AddEquality(predicate, type, 0, kind, equalities);
    }
  }
  return equalities;
}

void SpreadCarriers(const Equalities& equalities, Lineage& rows) {
  for (const auto& [first, second, matches_nulls] : equalities) {
    if (second < rows.columns.size() && (rows.Carries(first) || rows.Carries(second))) {
      rows.columns[first] = rows.columns[second] = Role::kCarrier;
    }
  }
}

Proof FollowJoin(const Json& step, Lineage left, Lineage right, const FilterAbove& filter,
                 Grain::Kind kind) {
  const std::string name = step.Peek("type").String();
  const std::string type =
      name == "LOGICAL_CROSS_PRODUCT" ? "INNER" : step.Peek("join_type").String();
  const size_t left_width = left.columns.size();
  Equalities equalities =
      ConditionsOf(step, filter, left_width, left_width + right.columns.size(), kind);
  // Between false and null, IN decides by all rows of its subquery. A filter drops both.
  if (type == "MARK" && !std::ranges::contains(filter.true_columns, left_width)) {
    std::erase_if(equalities, [](const Equality& equality) { return !equality.matches_nulls; });
  }
  ReplaceCarriers(left, Role::kCarrier);
  ReplaceCarriers(right, Role::kCarrier);

  // In any other join, a left row's outcome also depends on which right rows are not there.
  const bool is_inner = type == "INNER" && name != "LOGICAL_ASOF_JOIN";
  const bool is_full = type == "FULL" || type == "OUTER";
  if (left.reads_input != right.reads_input && !is_inner && (right.reads_input || is_full)) {
    AdoptCarrier(equalities, left, right);
  }
  if (left.reads_input && right.reads_input && !AreLinked(equalities, left, right)) {
    const bool is_subquery = name == "LOGICAL_DELIM_JOIN" || type == "MARK" || type == "SINGLE";
    return std::unexpected(is_subquery ? "a subquery does not match on GRAIN"
                                       : "a JOIN does not match on GRAIN");
  }

  if (is_full) {
    ReplaceCarriers(left, Role::kLeftHalf);
    ReplaceCarriers(right, Role::kRightHalf);
  } else if (type == "LEFT" || type == "SINGLE") {
    ReplaceCarriers(right, Role::kNone);
  } else if (type == "SEMI" || type == "ANTI" || type == "MARK") {
    right.columns.assign(type == "MARK" ? 1 : 0, Role::kNone);
  } else if (type != "INNER") {
    return std::unexpected(kUnknownStep);
  }
  Lineage joined{left.reads_input || right.reads_input, std::move(left.columns)};
  joined.columns.append_range(right.columns);
  if (type == "INNER") SpreadCarriers(equalities, joined);
  return joined;
}

}  // namespace podium::models::locality
