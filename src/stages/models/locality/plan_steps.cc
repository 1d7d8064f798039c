#include "stages/models/locality/plan_steps.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "stages/models/locality/joins.h"

namespace podium::models::locality {
namespace {

using iceberg::Json;

constexpr auto kJoins = std::to_array<std::string_view>(
    {"LOGICAL_CROSS_PRODUCT", "LOGICAL_COMPARISON_JOIN", "LOGICAL_ANY_JOIN", "LOGICAL_DELIM_JOIN",
     "LOGICAL_ASOF_JOIN"});

/// Aggregates that give one of their group's values.
constexpr auto kChoosingAggregates =
    std::to_array<std::string_view>({"min", "max", "first", "last", "any_value"});

size_t CountOf(const Json& step, std::string_view list) { return step.Peek(list).Items().size(); }

Role CarrierIf(bool carries) { return carries ? Role::kCarrier : Role::kNone; }

/// `rows`, unless they are made from the input and the step does not keep its parts apart.
Proof Require(bool keeps_parts, Obstacle otherwise, Lineage rows) {
  if (rows.reads_input && !keeps_parts) return std::unexpected(otherwise);
  return rows;
}

class PlanFollower {
 public:
  explicit PlanFollower(const Input& input) : input_(input) {}

  Proof Visit(const Json& step, const FilterAbove& filter = {}) {
    const std::string type = step.Peek("type").String();
    const std::vector<Json> children = step.Peek("children").Items();
    if (type == "LOGICAL_GET") return Get(step, children);
    if (type == "LOGICAL_UNION" || type == "LOGICAL_EXCEPT" || type == "LOGICAL_INTERSECT") {
      return SetOperation(step, children);
    }
    if (children.empty()) return Leaf(type, step);
    if (children.size() == 1) {
      if (type == "LOGICAL_FILTER") return Filter(step, children[0]);
      return OverOneChild(type, step, PODIUM_TRY(Visit(children[0])));
    }
    if (type == "LOGICAL_MATERIALIZED_CTE") {
      Lineage named = PODIUM_TRY(Visit(children[0]));
      with_queries_[step.Peek("table_index").Long()] = std::move(named);
      return Visit(children[1]);
    }
    if (type == "LOGICAL_RECURSIVE_CTE") return Recursion(step, children);
    if (!std::ranges::contains(kJoins, type)) return std::unexpected(kUnknownStep);
    // `FROM a, b, c WHERE …` is a filter above cross products that nest to the left.
    Lineage left =
        PODIUM_TRY(Visit(children[0], type == "LOGICAL_CROSS_PRODUCT" ? filter : FilterAbove()));
    Lineage right = PODIUM_TRY(Visit(children[1]));
    return FollowJoin(step, std::move(left), std::move(right), filter, input_.kind);
  }

 private:
  [[nodiscard]] bool AnyCarries(const Json& expressions, const Lineage& rows) const {
    return std::ranges::any_of(expressions.Items(), [&](const Json& expression) {
      return Carries(expression, rows, input_.kind);
    });
  }

  /// A table function: the input's stand-in, or else one whose rows do not change.
  Proof Get(const Json& step, const std::vector<Json>& children) {
    const std::vector<Json> columns = step.Peek("column_indexes").Items();
    const size_t passed_on = CountOf(step, "projected_input");
    if (columns.empty() && passed_on > 0) return std::unexpected(kUnknownStep);
    for (const Json& child : children) {
      if (PODIUM_TRY(Visit(child)).reads_input) return std::unexpected(kUnknownStep);
    }
    // One that is asked for no column gives a row number.
    Lineage rows = Lineage::Constant(std::max<size_t>(columns.size(), 1) + passed_on);
    rows.reads_input = step.Peek("parameters").Dump().contains(input_.marker);
    for (size_t i = 0; rows.reads_input && i < columns.size(); ++i) {
      rows.columns[i] = CarrierIf(columns[i].Peek("index").LongOr(0) == input_.column);
    }
    return rows;
  }

  [[nodiscard]] Proof Leaf(const std::string& type, const Json& step) const {
    if (type == "LOGICAL_DUMMY_SCAN") return Lineage::Constant(1);
    // A correlated subquery's parameters. It gives each the same answer whichever others there are.
    if (type == "LOGICAL_DELIM_GET") return Lineage::Constant(CountOf(step, "chunk_types"));
    if (type == "LOGICAL_CTE_REF") {
      const auto found = with_queries_.find(step.Peek("cte_index").Long());
      if (found != with_queries_.end() &&
          found->second.columns.size() == CountOf(step, "chunk_types")) {
        return found->second;
      }
    }
    return std::unexpected(kUnknownStep);
  }

  Proof Filter(const Json& step, const Json& child) {
    const std::vector<Json> predicates = step.Peek("expressions").Items();
    FilterAbove filter{EqualitiesIn(predicates, input_.kind)};
    for (const Json& predicate : predicates) {
      if (const auto column = SourceColumn(predicate, input_.kind)) {
        filter.true_columns.push_back(*column);
      }
    }
    Lineage rows = PODIUM_TRY(Visit(child, filter));
    SpreadCarriers(filter.equalities, rows);
    return rows;
  }

  [[nodiscard]] Proof OverOneChild(const std::string& type, const Json& step, Lineage rows) const {
    if (type == "LOGICAL_ORDER_BY") return rows;
    if (type == "LOGICAL_LIMIT")
      return Require(false, "a LIMIT or OFFSET counts all rows", std::move(rows));
    if (type == "LOGICAL_SAMPLE") return std::unexpected("it takes a SAMPLE");
    if (type == "LOGICAL_AGGREGATE_AND_GROUP_BY") return Aggregate(step, rows);
    if (type == "LOGICAL_PROJECTION") {
      return Lineage{rows.reads_input, step.Peek("expressions").Each([&](const Json& output) {
                       return CarrierIf(Carries(output, rows, input_.kind));
                     })};
    }
    if (type == "LOGICAL_DISTINCT") {
      return Require(AnyCarries(step.Peek("distinct_targets"), rows),
                     "a DISTINCT or UNION does not include GRAIN", rows);
    }
    if (type == "LOGICAL_UNNEST") {
      rows.AddColumns(CountOf(step, "expressions"));
      return rows;
    }
    if (type == "LOGICAL_WINDOW") {
      const std::vector<Json> windows = step.Peek("expressions").Items();
      const bool are_partitioned = std::ranges::all_of(
          windows, [&](const Json& window) { return AnyCarries(window.Peek("partitions"), rows); });
      rows.AddColumns(windows.size());
      return Require(are_partitioned, "a window is not partitioned by GRAIN", std::move(rows));
    }
    if (type == "LOGICAL_EXPRESSION_GET" && !rows.reads_input) {
      return Lineage::Constant(CountOf(step, "expr_types"));
    }
    return std::unexpected(kUnknownStep);
  }

  /// It gives its groups, then its aggregates, then its calls of GROUPING.
  [[nodiscard]] Proof Aggregate(const Json& step, const Lineage& rows) const {
    const std::vector<Json> groups = step.Peek("groups").Items();
    const std::vector<Json> levels = step.Peek("grouping_sets").Items();
    Lineage grouped{rows.reads_input};
    for (int i = 0; i < std::ssize(groups); ++i) {
      const bool is_in_each_level = std::ranges::all_of(levels, [&](const Json& level) {
        return std::ranges::contains(level.Each(&Json::Int), i);
      });
      grouped.columns.push_back(
          CarrierIf(is_in_each_level && Carries(groups[i], rows, input_.kind)));
    }
    const bool keeps_parts = std::ranges::contains(grouped.columns, Role::kCarrier);
    for (const Json& call : step.Peek("expressions").Items()) {
      const bool picks = std::ranges::contains(kChoosingAggregates, call.Peek("name").String()) &&
                         CountOf(call, "children") == 1 && !call.Peek("filter").exists();
      grouped.columns.push_back(CarrierIf(picks && AnyCarries(call.Peek("children"), rows)));
    }
    grouped.AddColumns(CountOf(step, "grouping_functions"));

    Obstacle obstacle = groups.empty() ? "an aggregate or a scalar subquery reads all rows"
                                       : "a GROUP BY does not include GRAIN";
    if (AnyCarries(step.Peek("groups"), rows))
      obstacle = "a ROLLUP, CUBE or GROUPING SETS has a level without GRAIN";
    return Require(keeps_parts, obstacle, std::move(grouped));
  }

  /// Equal rows are of one part if the sides agree on a carrier.
  Proof SetOperation(const Json& step, const std::vector<Json>& children) {
    const auto width = static_cast<size_t>(step.Peek("column_count").Int());
    Lineage whole{false, std::vector(width, Role::kCarrier)};
    bool has_constant_side = false;
    for (const Json& child : children) {
      const Lineage side = PODIUM_TRY(Visit(child));
      has_constant_side |= !side.reads_input;
      whole.reads_input |= side.reads_input;
      for (size_t i = 0; side.reads_input && i < width; ++i) {
        if (!side.Carries(i)) whole.columns[i] = Role::kNone;
      }
    }
    if (!whole.reads_input) return Lineage::Constant(width);
    const auto first = std::ranges::find(whole.columns, Role::kCarrier);
    if (first == whole.columns.end())
      return std::unexpected("a UNION, EXCEPT or INTERSECT has a side without GRAIN");
    // In constant rows, two columns may name different parts.
    if (has_constant_side) std::fill(first + 1, whole.columns.end(), Role::kNone);
    return whole;
  }

  Proof Recursion(const Json& step, const std::vector<Json>& children) {
    Lineage rows = Lineage::Constant(static_cast<size_t>(step.Peek("column_count").Int()));
    with_queries_[step.Peek("table_index").Long()] = rows;
    for (const Json& child : children) {
      if (PODIUM_TRY(Visit(child)).reads_input)
        return std::unexpected("WITH RECURSIVE can reach any row");
    }
    return rows;
  }

  const Input& input_;
  std::map<int64_t, Lineage> with_queries_;
};

}  // namespace

Proof FollowPlan(const Json& plan, const Input& input) { return PlanFollower(input).Visit(plan); }

}  // namespace podium::models::locality
