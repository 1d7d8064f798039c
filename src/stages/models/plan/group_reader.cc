#include "stages/models/plan/group_reader.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "io/sql/sql_text.h"
#include "stages/models/plan/bound_values.h"

namespace podium::models {
namespace {

using iceberg::Json;

struct Aggregate {
  Definition definition;
  bool merges_distinct = false;
  bool lacks_order = false;
};

bool IsNested(const std::string& type) { return type.contains('[') || type.contains("(\""); }

Merge MergeOf(const std::string& function, const std::string& argument, const std::string& result) {
  if (function == "count") return Merge::kCount;
  if (function == "bool_or") return Merge::kAny;
  if (function == "bool_and") return Merge::kAll;
  if (IsNested(argument) || argument.starts_with("MAP")) return Merge::kRecompute;
  if (function == "min") return Merge::kMin;
  if (function == "max") return Merge::kMax;
  const bool adds_up = result == "HUGEINT" || result == "DOUBLE" || result.starts_with("DECIMAL");
  if (!adds_up) return Merge::kRecompute;
  if (function == "sum") return Merge::kSum;
  return function == "avg" || function == "mean" ? Merge::kAverage : Merge::kRecompute;
}

/// Whether it picks among rows that are equal as far as the user has said.
bool PicksAmongTies(const std::string& function) {
  return function.starts_with("arg") || function.ends_with("_by") || function == "mode" ||
         function == "any_value" || function == "arbitrary" || NeedsOrder(function);
}

Expression FunctionCall(const std::string& function, Expression inside) {
  return Sql({"system.main." + sql::QuoteName(function) + "(", std::move(inside), ")"});
}

/// Ties go by the order of a sorted input and then by the arguments, so that a group's result
/// follows from its rows alone.
Expression ReadRecomputed(Builder& builder, const Json& call, StepRows& input) {
  const std::string function = call.Peek("name").String();
  std::vector<Expression> arguments =
      call.Peek("children").Each([&](const Json& it) { return builder.Operand(input, it); });
  std::vector<Expression> order;
  if (const Json sorts = call.Peek("order_bys"); sorts.exists()) {
    for (const Json& sort : sorts.Peek("orders").Items()) {
      order.push_back(Sql({Expression::Column(builder.Compute(input, sort.Peek("expression"))),
                           " " + DirectionOf(sort)}));
    }
  }
  const bool is_distinct = call.Peek("aggregate_type").String() == "DISTINCT";
  if (PicksAmongTies(function) && !is_distinct) {
    for (const auto& [value, direction] : input.order)
      order.push_back(Sql({value, " " + direction}));
  }
  for (const Expression& argument : arguments) {
    if (PicksAmongTies(function) && !argument.Columns().empty()) order.push_back(argument);
  }
  arguments.append_range(ErasedArguments(call));
  return FunctionCall(function, Sql({is_distinct ? "DISTINCT " : "", Expression::List(arguments),
                                     order.empty() ? "" : " ORDER BY ", Expression::List(order)}));
}

Aggregate ReadOneAggregate(Builder& builder, const Json& call, StepRows& input) {
  const std::vector<Json> arguments = call.Peek("children").Items();
  Definition made{.column = builder.NewColumn(Describe(call)),
                  .function = call.Peek("name").String()};
  if (call.Peek("filter").exists()) made.filter = builder.Compute(input, call.Peek("filter"));
  if (made.function == "count_star") {
    made.merge = Merge::kCount;
  } else if (arguments.size() == 1) {
    made.merge = MergeOf(made.function, Describe(arguments[0]).type, Describe(call).type);
  }
  if (made.merge == Merge::kRecompute) {
    made.value = ReadRecomputed(builder, call, input);
    if (made.function == "first" && made.value.Columns().size() == 1 &&
        Describe(arguments[0]).type == "BIGINT") {
      // It may be the row number that a subquery's parameters have replaced.
      const Expression argument = builder.Operand(input, arguments[0]);
      if (argument.kind == Expression::Kind::kColumn)
        builder.columns()[made.column] = builder.columns()[argument.column];
    }
    const bool is_sorted =
        !input.order.empty() && call.Peek("aggregate_type").String() != "DISTINCT";
    const bool lacks_order = NeedsOrder(made.function) && !is_sorted &&
                             !call.Peek("order_bys").exists() &&
                             (made.function != "first" || !builder.HasOneValue(made.value));
    return {std::move(made), false, lacks_order};
  }
  if (!arguments.empty()) {
    made.argument = builder.Compute(input, arguments[0]);
    made.value = Expression::Column(*made.argument);
    if (const ColumnInfo info = builder.columns()[*made.argument];
        info.has_unnamed_struct && made.merge == Merge::kCount) {
      made.argument = builder.Compute(input.node, Expression::Cast(made.value, info.type),
                                      {info.type, info.label});
    }
    made.value = FunctionCall(made.function, Expression::Column(*made.argument));
  }
  const bool merges_distinct =
      call.Peek("aggregate_type").String() == "DISTINCT" && made.merge <= Merge::kAverage;
  return {std::move(made), merges_distinct};
}

/// An aggregate of distinct values becomes a plain one over a group that finds them. That group's
/// rows go in beside the input's, each kind with nulls in the other's columns.
NodePtr WithDistinctValues(Builder& builder, NodePtr input, const std::vector<ColumnId>& keys,
                           std::vector<Aggregate>& aggregates) {
  const ColumnId always = builder.Compute(input, "true", {"BOOLEAN"});
  input->is_shared = true;
  std::vector<ColumnId> columns = input->columns;
  std::vector<std::pair<NodePtr, std::map<ColumnId, ColumnId>>> sides(1, {input, {}});
  for (const ColumnId column : columns) sides[0].second[column] = column;
  for (Aggregate& aggregate : aggregates) {
    Definition& made = aggregate.definition;
    if (!aggregate.merges_distinct) {
      made.filter = made.filter.value_or(always);
      continue;
    }
    NodePtr rows = input;
    if (made.filter) Filter(rows, Expression::Column(*made.filter));
    std::vector<ColumnId> distinct = keys;
    distinct.push_back(*made.argument);
    auto& [side, sources] =
        sides.emplace_back(NewGroup(rows, distinct), std::map<ColumnId, ColumnId>());
    for (const ColumnId key : keys) sources[key] = key;
    columns.push_back(builder.NewColumn(builder.columns()[*made.argument]));
    sources[columns.back()] = *made.argument;
    made.argument = columns.back();
    made.value = FunctionCall(made.function, Expression::Column(columns.back()));
    made.filter.reset();
  }
  std::vector<NodePtr> inputs;
  for (const auto& [side, sources] : sides) {
    std::vector<Expression> values(columns.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      if (sources.contains(columns[i])) values[i] = Expression::Column(sources.at(columns[i]));
    }
    inputs.push_back(builder.Rename(side, columns, values));
  }
  return NewNode(Node::Kind::kUnion, std::move(inputs));
}

NodePtr GroupOf(Builder& builder, NodePtr input, const std::vector<ColumnId>& keys,
                std::vector<Aggregate> aggregates) {
  if (std::ranges::any_of(aggregates, &Aggregate::merges_distinct)) {
    input = WithDistinctValues(builder, input, keys, aggregates);
  }
  NodePtr group = NewGroup(input, keys);
  for (Aggregate& aggregate : aggregates) Define(*group, std::move(aggregate.definition));
  return group;
}

/// ROLLUP and its like are a union of groups.
StepRows GroupAtEachLevel(Builder& builder, const Json& step, const NodePtr& input,
                          const std::vector<ColumnId>& keys,
                          const std::vector<Aggregate>& aggregates) {
  input->is_shared = true;
  const std::vector<Json> groupings = step.Peek("grouping_functions").Items();
  std::vector<ColumnId> columns;
  columns.reserve(keys.size() + aggregates.size() + groupings.size());
  for (const ColumnId key : keys) columns.push_back(builder.NewColumn(builder.columns()[key]));
  for (const Aggregate& aggregate : aggregates) columns.push_back(aggregate.definition.column);
  for (size_t i = 0; i < groupings.size(); ++i) columns.push_back(builder.NewColumn({"BIGINT"}));

  std::vector<NodePtr> levels;
  for (const Json& level : step.Peek("grouping_sets").Items()) {
    const std::vector<int> places = level.Each(&Json::Int);
    std::vector<ColumnId> level_keys;
    std::vector<Expression> values(keys.size());
    for (const int place : places) {
      level_keys.push_back(keys.at(place));
      values[place] = Expression::Column(keys[place]);
    }
    for (const Aggregate& it : aggregates)
      values.push_back(Expression::Column(it.definition.column));
    for (const Json& grouping : groupings) {
      int64_t bits = 0;
      for (const int place : grouping.Each(&Json::Int)) {
        bits = (bits * 2) + (std::ranges::contains(places, place) ? 0 : 1);
      }
      values.push_back(Expression::Cast(std::to_string(bits), "BIGINT"));
    }
    levels.push_back(
        builder.Rename(GroupOf(builder, input, level_keys, aggregates), columns, values));
  }
  return {NewNode(Node::Kind::kUnion, std::move(levels)), columns};
}

}  // namespace

StepRows ReadAggregate(Builder& builder, const Json& step, StepRows input) {
  const std::vector<ColumnId> keys =
      step.Peek("groups").Each([&](const Json& key) { return builder.Compute(input, key); });
  const std::vector<Aggregate> aggregates = step.Peek("expressions").Each([&](const Json& call) {
    return ReadOneAggregate(builder, call, input);
  });
  const std::vector<Json> levels = step.Peek("grouping_sets").Items();
  StepRows rows;
  if (step.Peek("grouping_functions").Items().empty() &&
      (levels.empty() || (levels.size() == 1 && levels[0].Items().size() == keys.size()))) {
    rows = {GroupOf(builder, input.node, keys, aggregates), keys};
    for (const Aggregate& aggregate : aggregates)
      rows.columns.push_back(aggregate.definition.column);
  } else {
    rows = GroupAtEachLevel(builder, step, input.node, keys, aggregates);
  }
  for (size_t i = 0; i < aggregates.size(); ++i) {
    if (!aggregates[i].lacks_order) continue;
    ColumnId& column = rows.columns[keys.size() + i];
    const std::string& function = aggregates[i].definition.function;
    column = function == "list" || function == "array_agg"
                 ? builder.MarkUnordered(rows.node, column, LacksOrder(function))
                 : builder.Compute(rows.node, Expression::Unknown(LacksOrder(function)),
                                   builder.columns()[column]);
  }
  return rows;
}

StepRows ReadSetOperation(Builder& builder, const Json& step, const std::vector<StepRows>& sides) {
  const std::string type = step.Peek("type").String();
  std::vector<ColumnId> columns;
  for (const ColumnId column : sides[0].columns) {
    columns.push_back(builder.NewColumn(builder.columns()[column]));
  }
  // Each side has a marker, which is null in the other's rows.
  std::vector<ColumnId> marked = columns;
  if (type != "LOGICAL_UNION") {
    marked.insert(marked.end(), {builder.NewColumn({"BOOLEAN"}), builder.NewColumn({"BOOLEAN"})});
  }
  std::vector<NodePtr> inputs;
  for (const StepRows& side : sides) {
    if (side.columns.size() != columns.size()) return builder.Refuse(kCannotFollow);
    std::vector<Expression> values = ColumnsAsValues(side.columns);
    values.resize(columns.size() + inputs.size());
    values.emplace_back("true");
    inputs.push_back(builder.Rename(side.node, marked, values));
  }
  NodePtr node = NewNode(Node::Kind::kUnion, std::move(inputs));
  if (type == "LOGICAL_UNION") return {node, columns};

  node = NewGroup(node, columns);
  const Expression left = Expression::Column(Count(builder, *node, marked[columns.size()]));
  const Expression right = Expression::Column(Count(builder, *node, marked.back()));
  const bool is_except = type == "LOGICAL_EXCEPT";
  if (!step.Peek("setop_all").Bool()) {
    Filter(node, Sql({left, " > 0 AND ", right, is_except ? " = 0" : " > 0"}));
    return {node, columns};
  }
  node = NewNode(Node::Kind::kUnnest, {node});
  const Expression copies =
      is_except ? Sql({left, " - ", right}) : Sql({"least(", left, ", ", right, ")"});
  Define(*node, {builder.NewColumn({"BIGINT"}), Sql({"range(", copies, ")"})});
  return {node, columns};
}

ColumnId Count(Builder& builder, Node& group, std::optional<ColumnId> column) {
  const ColumnId count = builder.NewColumn({"BIGINT"});
  Define(group, {.column = count,
                 .value = column ? Expression::Column(*column) : Expression(),
                 .function = "count",
                 .merge = Merge::kCount,
                 .argument = column});
  return count;
}

bool NeedsOrder(const std::string& function) {
  constexpr auto kFunctions = std::to_array<std::string_view>(
      {"first", "last", "list", "array_agg", "string_agg", "group_concat", "listagg"});
  return std::ranges::contains(kFunctions, function);
}

Obstacle LacksOrder(const std::string& function) {
  return Format("its `{}` has no ORDER BY, and so depends on the order of rows", function);
}

}  // namespace podium::models
