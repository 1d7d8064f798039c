#include "stages/models/plan/window_reader.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "io/sql/sql_text.h"
#include "stages/models/plan/bound_values.h"
#include "stages/models/plan/group_reader.h"

namespace podium::models {
namespace {

using iceberg::Json;

Expression OrderBy(const std::vector<Ordering>& order, bool breaks_ties) {
  std::vector<Expression> keys;
  keys.reserve(order.size() + 1);
  for (const auto& [value, direction] : order) keys.push_back(Sql({value, " " + direction}));
  if (breaks_ties) keys.push_back(Expression::Of(Expression::Kind::kTieBreak));
  return keys.empty() ? Expression() : Sql({" ORDER BY ", Expression::List(std::move(keys))});
}

Expression PartitionBy(const std::vector<ColumnId>& keys) {
  if (keys.empty()) return {};
  return Sql({"PARTITION BY ", Expression::List(ColumnsAsValues(keys))});
}

class WindowCall {
 public:
  WindowCall(Builder& builder, const Json& call, StepRows& input)
      : builder_(builder), call_(call), input_(input) {}

  Expression Read(const std::vector<ColumnId>& partition) {
    const std::vector<Ordering> order = ReadOrder(builder_, call_.Peek("orders"), input_);
    std::vector<Ordering> own_order = ReadOrder(builder_, call_.Peek("arg_orders"), input_);
    if (order.empty() && own_order.empty() && ShowsOrder()) {
      return Expression::Unknown(LacksOrder(function_));
    }
    const bool is_distinct = call_.Peek("distinct").Bool();
    if (own_order.empty() && IsPositional() && UsesFrame() && HasFrameOfPeers() && !is_distinct) {
      own_order = order;
    }
    const bool breaks_ties =
        ShowsOrder() && own_order.empty() && !HasFrameOfPeers() && function_ != "fill";
    std::vector<Expression> arguments = Operands(call_.Peek("children").Items());
    if (call_.Peek("offset_expr").exists()) arguments.push_back(Operand("offset_expr"));
    if (call_.Peek("default_expr").exists()) arguments.push_back(Operand("default_expr"));
    if (is_aggregate_) arguments.append_range(ErasedArguments(call_));

    std::vector<Expression> parts = {
        is_aggregate_ ? "system.main." + sql::QuoteName(function_) : function_,
        is_distinct ? "(DISTINCT " : "(", Expression::List(std::move(arguments)),
        OrderBy(own_order, !own_order.empty() && !is_distinct && IsPositional()),
        call_.Peek("ignore_nulls").Bool() ? " IGNORE NULLS)" : ")"};
    if (call_.Peek("filters").exists()) {
      parts.push_back(Sql({" FILTER (WHERE ", Operand("filters"), ")"}));
    }
    parts.push_back(
        Sql({" OVER (", PartitionBy(partition), OrderBy(order, breaks_ties), Frame(), ")"}));
    return Sql(std::move(parts));
  }

 private:
  Expression Operand(const char* member) { return builder_.Operand(input_, call_.Peek(member)); }

  std::vector<Expression> Operands(const std::vector<Json>& all) {
    std::vector<Expression> operands;
    operands.reserve(all.size());
    for (const Json& each : all) operands.push_back(builder_.Operand(input_, each));
    return operands;
  }

  [[nodiscard]] bool IsRank() const {
    return function_.contains("rank") || function_ == "cume_dist";
  }
  [[nodiscard]] bool IsPositional() const {
    return is_aggregate_ ? NeedsOrder(function_) : !IsRank();
  }

  [[nodiscard]] bool UsesFrame() const { return is_aggregate_ || function_.ends_with("_value"); }

  [[nodiscard]] bool ShowsOrder() const {
    return IsPositional() ||
           (is_aggregate_ && (start_.ends_with("ROWS") || end_.ends_with("ROWS")));
  }

  /// Whether a further key in its ORDER BY could give what no order of the ties would.
  [[nodiscard]] bool HasFrameOfPeers() const {
    if (start_.contains("EXPR") && !start_.ends_with("ROWS")) return true;
    if (end_.contains("EXPR") && !end_.ends_with("ROWS")) return true;
    if (!UsesFrame()) return false;
    const auto is_by_peers = [](const std::string& bound) {
      return bound.ends_with("RANGE") || bound.ends_with("GROUPS");
    };
    return exclusion_ == "GROUP" || exclusion_ == "TIES" || is_by_peers(start_) ||
           (is_by_peers(end_) && (function_ != "first_value" || exclusion_ != "NO_OTHER" ||
                                  call_.Peek("ignore_nulls").Bool()));
  }

  Expression Bound(const std::string& bound, const char* member) {
    if (bound.starts_with("UNBOUNDED")) return ReplaceAll(bound, "_", " ");
    if (bound.starts_with("CURRENT_ROW")) return "CURRENT ROW";
    const char* const side = bound.contains("PRECEDING") ? " PRECEDING" : " FOLLOWING";
    if (!bound.ends_with("RANGE")) return Sql({Operand(member), side});
    // DuckDB has added the distance to the sort key.
    Json sum = call_.Peek(member);
    while (sum.Peek("expression_class").String() == "BOUND_CAST") sum = sum.Peek("child");
    const std::vector<Json> terms = sum.Peek("children").Items();
    if (terms.size() != 2) return Expression::Unknown(kCannotFollow);
    return Sql({builder_.Operand(input_, terms[1]), side});
  }

  Expression Frame() {
    const std::string both = start_ + end_;
    const char* unit = both.contains("RANGE") ? " RANGE" : " ROWS";
    if (both.contains("GROUPS")) unit = " GROUPS";
    const std::string exclusion = exclusion_ == "NO_OTHER" ? "" : " EXCLUDE " + exclusion_;
    return Sql({unit, " BETWEEN ", Bound(start_, "start_expr"), " AND ", Bound(end_, "end_expr"),
                ReplaceAll(exclusion, "_", " ")});
  }

  [[nodiscard]] std::string FunctionName() const {
    if (is_aggregate_) return call_.Peek("name").String();
    const std::string type = ToLower(call_.Peek("type").String());
    return type == "window_rank_dense" ? "dense_rank" : ReplaceAll(type, "window_", "");
  }

  Builder& builder_;
  const Json& call_;
  StepRows& input_;
  bool is_aggregate_ = call_.Peek("type").String() == "WINDOW_AGGREGATE";
  std::string function_ = FunctionName();
  std::string start_ = call_.Peek("start").String();
  std::string end_ = call_.Peek("end").String();
  std::string exclusion_ = call_.Peek("exclude_clause").String();
};

std::vector<ColumnId> ReadPartition(Builder& builder, const Json& keys, StepRows& input) {
  ColumnSet columns;
  for (const Json& key : keys.Items()) columns.insert(builder.Compute(input, key));
  return {columns.begin(), columns.end()};
}

}  // namespace

StepRows ReadWindows(Builder& builder, const Json& step, StepRows input) {
  std::map<std::vector<ColumnId>, std::vector<Definition>> by_partition;
  std::vector<ColumnId> columns = input.columns;
  for (const Json& call : step.Peek("expressions").Items()) {
    const std::vector<ColumnId> keys = ReadPartition(builder, call.Peek("partitions"), input);
    const Expression value = WindowCall(builder, call, input).Read(keys);
    columns.push_back(builder.NewColumn(Describe(call)));
    by_partition[keys].push_back({columns.back(), value});
  }
  for (auto& [keys, definitions] : by_partition) {
    input.node = NewNode(Node::Kind::kWindow, {input.node});
    input.node->keys = keys;
    for (Definition& definition : definitions) Define(*input.node, std::move(definition));
  }
  return {input.node, columns};
}

StepRows ReadDistinctOn(Builder& builder, const Json& step, StepRows input) {
  if (!step.Peek("order_by").exists()) return builder.Refuse(LacksOrder("DISTINCT ON"));
  const std::vector<ColumnId> keys = ReadPartition(builder, step.Peek("distinct_targets"), input);
  const std::vector<Ordering> order =
      ReadOrder(builder, step.Peek("order_by").Peek("orders"), input);
  NodePtr node = NewNode(Node::Kind::kWindow, {input.node});
  node->keys = keys;
  const ColumnId place = builder.NewColumn({"BIGINT"});
  Define(*node,
         {place, Sql({"row_number() OVER (", PartitionBy(keys), OrderBy(order, true), ")"})});
  Filter(node, Sql({Expression::Column(place), " = 1"}));
  return {node, input.columns};
}

std::vector<Ordering> ReadOrder(Builder& builder, const Json& orders, StepRows& input) {
  return orders.Each([&](const Json& sort) {
    return Ordering{Expression::Column(builder.Compute(input, sort.Peek("expression"))),
                    DirectionOf(sort)};
  });
}

}  // namespace podium::models
