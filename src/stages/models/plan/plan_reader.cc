#include "stages/models/plan/plan_reader.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "io/sql/sql_text.h"
#include "stages/models/plan/bound_values.h"
#include "stages/models/plan/group_reader.h"
#include "stages/models/plan/join_reader.h"
#include "stages/models/plan/prune.h"
#include "stages/models/plan/window_reader.h"

namespace podium::models {
namespace {

using iceberg::Json;

std::string TypeOfStep(const Json& step) {
  return ReplaceAll(step.Peek("type").String(), "LOGICAL_", "");
}

/// Whether a lateral subquery only works on each row of its parameters alone.
bool IsRowByRow(const Json& step) {
  constexpr auto kSteps =
      std::to_array<std::string_view>({"PROJECTION", "FILTER", "UNNEST", "GET"});
  const std::vector<Json> children = step.Peek("children").Items();
  return TypeOfStep(step) == "DELIM_GET" || (std::ranges::contains(kSteps, TypeOfStep(step)) &&
                                             children.size() == 1 && IsRowByRow(children[0]));
}

/// Whether the step only numbers rows for a subquery, as DuckDB does if a parameter is a list.
bool NumbersRows(const Json& step) {
  const std::vector<Json> calls = step.Peek("expressions").Items();
  return TypeOfStep(step) == "WINDOW" && calls.size() == 1 && calls[0].Peek("alias").exists() &&
         calls[0].Peek("alias").String() == "delim_index";
}

/// Whether the step gives a scalar subquery's first row, and fails if there are more.
bool ChecksForOneRow(const Json& step) {
  return TypeOfStep(step) == "PROJECTION" &&
         TypeOfStep(step.Peek("children").Items().at(0)) == "AGGREGATE_AND_GROUP_BY" &&
         step.Peek("expressions").Dump().contains("scalar_subquery_error_on_multiple_rows");
}

class PlanReader {
 public:
  PlanReader(const std::map<std::string, StandInTable>& tables, const std::string& clock)
      : tables_(tables), builder_(clock) {}

  std::expected<Plan, Obstacle> ReadRoot(const Json& step) {
    StepRows rows = Read(step);
    if (!builder_.obstacle().empty()) return std::unexpected(builder_.obstacle());
    // Only now are the filters in place that narrow a subquery's parameters.
    for (const auto& [join, parameters] : subqueries_) {
      join->inputs[0]->is_shared = true;
      parameters->inputs[0] = join->inputs[0];
    }
    ConnectJoins(rows.node);
    Plan plan{.columns = builder_.columns(), .outputs = rows.columns, .order = rows.order};
    Prune(rows.node, plan);
    return plan;
  }

 private:
  StepRows Read(const Json& step) {
    if (!builder_.obstacle().empty()) return builder_.Refuse("");
    const std::string type = TypeOfStep(step);
    const std::vector<Json> children = step.Peek("children").Items();
    StepRows rows;
    if (type == "GET") {
      rows = children.empty() ? Table(step) : LateralFunction(step, children[0]);
    } else if (ChecksForOneRow(step)) {
      StepRows result = builder_.Share(Read(children[0].Peek("children").Items().at(0)));
      builder_.MarkOneValue(result.columns);
      result.order.clear();
      rows = OverOne(type, step, ReadAggregate(builder_, children[0], std::move(result)));
    } else if (children.size() > 1) {
      rows = OverSeveral(type, step, children);
    } else {
      rows = children.empty() ? Leaf(type, step) : OverOne(type, step, Read(children[0]));
    }
    if (!step.Peek("left_projection_map").Items().empty() ||
        !step.Peek("right_projection_map").Items().empty()) {
      return builder_.Refuse(kCannotFollow);
    }
    const std::vector<int> kept = step.Peek("projection_map").Each(&Json::Int);
    if (!kept.empty()) rows.columns = Pick(rows.columns, kept);
    return rows;
  }

  std::vector<ColumnId> Pick(const std::vector<ColumnId>& columns, const std::vector<int>& places) {
    std::vector<ColumnId> picked;
    for (const int place : places) {
      if (place >= std::ssize(columns)) return builder_.Refuse(kCannotFollow).columns;
      picked.push_back(columns[place]);
    }
    return picked;
  }

  StepRows Leaf(const std::string& type, const Json& step) {
    if (type == "DUMMY_SCAN") return Constant("(SELECT 0 AS v0)", {{"INTEGER"}});
    if (type == "DELIM_GET" && !parameters_.empty()) {
      if (is_row_by_row_) return parameters_.back();
      StepRows parameters = builder_.Share(parameters_.back());
      builder_.MarkOneValue(parameters.columns);
      return parameters;
    }
    const auto named = with_queries_.find(step.Peek("cte_index").LongOr(-1));
    if (type != "CTE_REF" || named == with_queries_.end() ||
        named->second.columns.size() != step.Peek("chunk_types").Items().size()) {
      return builder_.Refuse(kCannotFollow);
    }
    return builder_.Share(named->second);
  }

  /// `rows` has the columns `v0`, `v1`, …
  StepRows Constant(Expression rows, const std::vector<ColumnInfo>& columns) {
    NodePtr node = NewNode(Node::Kind::kConstant, {});
    node->conditions.push_back(std::move(rows));
    for (const ColumnInfo& column : columns) {
      Define(*node, {builder_.NewColumn(column), Format("v{}", node->columns.size())});
    }
    return {node, node->columns};
  }

  StepRows Values(const Json& step, const StepRows& input) {
    if (input.node->kind != Node::Kind::kConstant) return builder_.Refuse(kCannotFollow);
    const std::vector<ColumnInfo> columns = step.Peek("expr_types").Each(ReadType);
    const Expression rows = Expression::List(step.Peek("expressions").Each([&](const Json& row) {
      const auto read = [&](const Json& it) { return ReadExpression(it, builder_.ScopeOf(input)); };
      return Sql({"(", Expression::List(row.Each(read)), ")"});
    }));
    const std::string names = JoinEach(
        columns, ", ", [place = 0](const ColumnInfo&) mutable { return Format("v{}", place++); });
    return Constant(Sql({"(VALUES ", rows, ") AS _values(" + names + ")"}), columns);
  }

  static std::vector<int> PlacesRead(const Json& get) {
    return get.Peek("column_indexes").Each([](const Json& column) {
      const std::string place = column.Peek("index").Dump();
      return place.size() > 9 ? INT32_MAX : std::stoi(place);
    });
  }

  /// The list whose elements `unnest`, `range` or `generate_series` gives, and perhaps their
  /// places.
  StepRows Elements(const Json& get, NodePtr node, std::vector<Expression> arguments) {
    const std::string name = get.Peek("name").String();
    const std::vector<ColumnInfo> types = get.Peek("returned_types").Each(ReadType);
    const bool has_ordinality = get.Peek("ordinality_idx").Dump() == "1";
    if ((name != "unnest" && name != "range" && name != "generate_series") ||
        types.size() != (has_ordinality ? 2 : 1)) {
      return builder_.Refuse(Format("it reads `{}`, whose changes Podium cannot follow", name));
    }
    const Expression list =
        Sql({name == "unnest" ? "" : name, "(", Expression::List(std::move(arguments)), ")"});
    node = NewNode(Node::Kind::kUnnest, {node});
    std::vector<ColumnId> columns;
    for (const ColumnInfo& type : types) {
      const Expression value = columns.empty() ? list : Sql({"range(1, len(", list, ") + 1)"});
      columns.push_back(builder_.NewColumn(type));
      Define(*node, {columns.back(), value});
    }
    const std::vector<int> places = PlacesRead(get);
    return {node, places.empty() ? columns : Pick(columns, places)};
  }

  StepRows Table(const Json& get) {
    const std::vector<Json> parameters = get.Peek("parameters").Items();
    const bool has_marker = !parameters.empty() && parameters[0].Peek("value").is_string();
    const auto table = tables_.find(has_marker ? parameters[0].Peek("value").String() : "");
    if (table == tables_.end()) {
      if (get.Peek("name").String().contains("parquet")) {
        return builder_.Refuse("it reads an outside table, whose changes Podium cannot follow");
      }
      return Elements(get, Leaf("DUMMY_SCAN", get).node, get.Peek("parameters").Each(ReadConstant));
    }
    NodePtr node = NewNode(Node::Kind::kTable, {});
    node->table = table->second.name;
    // The marker is the stand-in's first column.
    Define(*node, {builder_.NewColumn({"VARCHAR"}), Expression::Unknown(kCannotFollow)});
    for (const auto& [name, type] : table->second.columns) {
      Define(*node, {builder_.NewColumn({type.ToSql(), name}), sql::QuoteName(name)});
    }
    return {node, Pick(node->columns, PlacesRead(get))};
  }

  /// Its child gives its arguments, and then the columns that it passes on.
  StepRows LateralFunction(const Json& get, const Json& child) {
    const std::vector<Json> below = child.Peek("children").Items();
    const std::string source = below.size() == 1 ? TypeOfStep(below[0]) : "";
    if (source != "DELIM_GET" && source != "DUMMY_SCAN") return builder_.Refuse(kCannotFollow);
    const StepRows input = Read(child);
    std::vector<Expression> arguments = ColumnsAsValues(input.columns);
    arguments.resize(get.Peek("input_table_types").Items().size());
    StepRows rows = Elements(get, input.node, std::move(arguments));
    rows.columns.append_range(Pick(input.columns, get.Peek("projected_input").Each(&Json::Int)));
    return rows;
  }

  StepRows OverOne(const std::string& type, const Json& step, StepRows rows) {
    if (type == "AGGREGATE_AND_GROUP_BY") return ReadAggregate(builder_, step, std::move(rows));
    if (type == "WINDOW") return ReadWindows(builder_, step, std::move(rows));
    if (type == "EXPRESSION_GET") return Values(step, rows);
    if (type == "LIMIT") return Limit(step, rows);
    if (type == "UNNEST") return Unnest(step, std::move(rows));
    if (type == "DISTINCT" && step.Peek("distinct_type").String() == "DISTINCT_ON") {
      return ReadDistinctOn(builder_, step, std::move(rows));
    }
    if (type == "DISTINCT") {
      // A column that only an ORDER BY reads would be taken from any one of the rows.
      if (step.Peek("distinct_targets").Items().size() != rows.columns.size()) {
        return builder_.Refuse("a DISTINCT is sorted by a column that it does not give");
      }
      return {NewGroup(rows.node, rows.columns), rows.columns};
    }
    if (type == "PROJECTION") {
      rows.columns = step.Peek("expressions").Each([&](const Json& output) {
        return builder_.Compute(rows, output);
      });
    } else if (type == "FILTER") {
      for (const Json& condition : step.Peek("expressions").Items()) {
        Expression read = joins_.AsCondition(ReadExpression(condition, builder_.ScopeOf(rows)));
        if (!read.IsOver(rows.node->columns))
          read = ReadExpression(condition, builder_.ScopeOf(rows));
        Filter(rows.node, read);
      }
    } else if (type == "ORDER_BY") {
      rows.order = ReadOrder(builder_, step.Peek("orders"), rows);
    } else {
      return builder_.Refuse(type == "SAMPLE" ? "it takes a SAMPLE" : kCannotFollow);
    }
    return rows;
  }

  StepRows Unnest(const Json& step, StepRows input) {
    const std::vector<Json> calls = step.Peek("expressions").Items();
    std::vector<ColumnId> lists;
    lists.reserve(calls.size());
    for (const Json& call : calls) lists.push_back(builder_.Compute(input, call.Peek("child")));
    StepRows rows{NewNode(Node::Kind::kUnnest, {input.node}), input.columns};
    for (size_t i = 0; i < calls.size(); ++i) {
      rows.columns.push_back(builder_.NewColumn(Describe(calls[i])));
      Define(*rows.node, {rows.columns.back(), Expression::Column(lists[i])});
    }
    return rows;
  }

  StepRows Limit(const Json& step, const StepRows& input) {
    const Json limit = step.Peek("limit_val");
    const Json offset = step.Peek("offset_val");
    const std::string offset_form = offset.Peek("type").String();
    if (limit.Peek("type").String() != "CONSTANT_VALUE" ||
        (offset_form != "CONSTANT_VALUE" && offset_form != "UNSET")) {
      return builder_.Refuse("a LIMIT or OFFSET does not keep a fixed number of rows");
    }
    StepRows rows = input;
    rows.node = NewNode(Node::Kind::kLimit, {input.node});
    rows.node->order = input.order;
    rows.node->limit = std::min<int64_t>(limit.Peek("constant_integer").LongOr(0), INT64_MAX / 8);
    rows.node->offset = std::min<int64_t>(offset.Peek("constant_integer").LongOr(0), INT64_MAX / 8);
    return rows;
  }

  StepRows OverSeveral(const std::string& type, const Json& step,
                       const std::vector<Json>& children) {
    if (type == "UNION" || type == "EXCEPT" || type == "INTERSECT") {
      return ReadSetOperation(builder_, step,
                              step.Peek("children").Each([&](const Json& it) { return Read(it); }));
    }
    if (type == "MATERIALIZED_CTE") {
      const StepRows named = Read(children[0]);
      with_queries_[step.Peek("table_index").LongOr(0)] = named;
      return Read(children[1]);
    }
    if (type == "DELIM_JOIN") return Subquery(step, children[0], children[1]);
    if (type == "RECURSIVE_CTE") return builder_.Refuse("WITH RECURSIVE can reach any row");
    if (type != "CROSS_PRODUCT" && type != "COMPARISON_JOIN" && type != "ANY_JOIN") {
      if (!type.ends_with("_JOIN")) return builder_.Refuse(kCannotFollow);
      return builder_.Refuse(
          Format("its {} depends on the order of rows", ReplaceAll(type, "_", " ")));
    }
    const StepRows left = Read(children[0]);
    return joins_.Read(step, left, Read(children[1]));
  }

  /// A correlated subquery runs once over the distinct values of its parameters, and is joined
  /// back.
  StepRows Subquery(const Json& step, const Json& outer, const Json& inner) {
    const std::vector<Json> given = step.Peek("duplicate_eliminated_columns").Items();
    StepRows left = Read(NumbersRows(outer) ? outer.Peek("children").Items().at(0) : outer);
    if (NumbersRows(outer)) {
      // The parameters' own bytes serve as well as a number, and do not depend on other rows.
      std::vector<Expression> parts;
      for (size_t i = 1; i < given.size(); ++i) {
        parts.push_back(Sql({builder_.Operand(left, given[i]), ", 'ASC NULLS LAST'"}));
      }
      const Expression bytes = Sql({"create_sort_key(", Expression::List(std::move(parts)), ")"});
      left.columns.push_back(builder_.Compute(left.node, bytes, {"BLOB", "the row"}));
    }
    std::vector<ColumnId> values;
    values.reserve(given.size());
    for (const Json& value : given) values.push_back(builder_.Compute(left, value));

    const std::string kind = step.Peek("join_type").String();
    if (kind == "INNER" && IsRowByRow(inner) &&
        step.Peek("conditions").Items().size() == (NumbersRows(outer) ? 1 : given.size()) &&
        !step.Peek("predicate").exists() && AreAllCorrelations(step)) {
      const StepRows rows = ReadWith({left.node, values}, inner, true);
      left.columns.append_range(rows.columns);
      return {rows.node, left.columns};
    }
    const NodePtr parameters = NewGroup(left.node, values);
    parameters->is_shared = true;
    const StepRows right = ReadWith({parameters, values}, inner, false);
    NodePtr join;
    StepRows rows = joins_.Read(step, left, right, &join);
    if (join == nullptr || join->kind != Node::Kind::kJoin) return builder_.Refuse(kCannotFollow);
    subqueries_.emplace_back(join, parameters);
    return rows;
  }

  static bool AreAllCorrelations(const Json& join) {
    return std::ranges::all_of(join.Peek("conditions").Items(), [](const Json& condition) {
      return condition.Peek("comparison").String() == "COMPARE_NOT_DISTINCT_FROM";
    });
  }

  StepRows ReadWith(StepRows parameters, const Json& step, bool is_row_by_row) {
    parameters_.push_back(std::move(parameters));
    is_row_by_row_ = is_row_by_row;
    StepRows rows = Read(step);
    is_row_by_row_ = false;
    parameters_.pop_back();
    return rows;
  }

  const std::map<std::string, StandInTable>& tables_;
  Builder builder_;
  JoinReader joins_{builder_};
  std::map<int64_t, StepRows> with_queries_;
  std::vector<StepRows> parameters_;  ///< Of the subqueries around the step that is being read.
  bool is_row_by_row_ = false;        ///< The innermost of those reads its outer rows themselves.
  std::vector<std::pair<NodePtr, NodePtr>> subqueries_;  ///< Each one's join and parameters.
};

}  // namespace

std::expected<Plan, Obstacle> ReadPlan(const std::string& json,
                                       const std::map<std::string, StandInTable>& tables,
                                       const std::string& clock) {
  std::expected<Plan, Obstacle> plan = std::unexpected(kCannotFollow);
  const Result<void> read = iceberg::ReadJson(json, [&](Json& root) {
    const std::vector<Json> plans = root.Peek("plans").Items();
    if (plans.size() == 1) plan = PlanReader(tables, clock).ReadRoot(plans[0]);
  });
  if (!read && plan) return std::unexpected(kCannotFollow);
  return plan;
}

}  // namespace podium::models
