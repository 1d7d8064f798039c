#include "stages/models/plan/expression_reader.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_text.h"
#include "project/sql_rules.h"
#include "stages/models/plan/bound_values.h"

namespace podium::models {
namespace {

using iceberg::Json;
using Form = Expression::Kind;

Expression Unreadable() { return Expression::Unknown(kCannotFollow); }

std::vector<Expression> ReadAll(const Json& expressions, const Scope& scope) {
  return expressions.Each([&](const Json& each) { return ReadExpression(each, scope); });
}

Expression CallOf(const std::string& name, std::vector<Expression> arguments) {
  return Sql(
      {"system.main." + sql::QuoteName(name) + "(", Expression::List(std::move(arguments)), ")"});
}

/// Inside a lambda, references count its parameters from the last, and then what it captures.
Expression ReadLambda(const std::string& name, const Json& data, std::vector<Expression> arguments,
                      const Scope& scope) {
  const bool has_initial = data.Peek("has_initial").exists() && data.Peek("has_initial").Bool();
  const int count = (name.ends_with("reduce") ? 2 : 1) + (data.Peek("has_index").Bool() ? 1 : 0);
  Scope inner{.clock = scope.clock, .lambda_depth = scope.lambda_depth + 1};
  std::vector<Expression> parameters;
  for (int i = 0; i < count; ++i) {
    parameters.emplace_back(Format("_parameter{}_{}", inner.lambda_depth, i));
    inner.columns.insert(inner.columns.begin(), parameters.back());
  }
  const ptrdiff_t own = has_initial ? 2 : 1;
  if (std::ssize(arguments) < own || !data.Peek("lambda_expr").exists()) return Unreadable();
  inner.columns.insert(inner.columns.end(), arguments.begin() + own, arguments.end());
  arguments.resize(own);
  arguments.insert(
      arguments.begin() + 1,
      Expression::Of(Form::kLambda, {"lambda ", Expression::List(parameters), ": ",
                                     ReadExpression(data.Peek("lambda_expr"), inner)}));
  return CallOf(name, std::move(arguments));
}

/// Gives the arguments from `first` on the names that the result's last members have.
void NameArguments(const Json& type, size_t first, std::vector<Expression>& arguments) {
  const std::vector<Json> members = type.Peek("type_info").Peek("child_types").Items();
  for (size_t i = first; i < arguments.size(); ++i) {
    const std::string name =
        members.at(members.size() - arguments.size() + i).Peek("first").String();
    arguments[i] = Sql({sql::QuoteName(name) + " := ", arguments[i]});
  }
}

Expression ReadCallWithData(const std::string& name, const Json& call,
                            std::vector<Expression> arguments, const Scope& scope) {
  const Json data = call.Peek("function_data");
  if (!data.exists()) return Unreadable();
  if (data.Peek("has_index").exists()) return ReadLambda(name, data, std::move(arguments), scope);
  // Decimal arithmetic, whose operands are already widened and would be widened again.
  if (data.Peek("check_overflow").exists()) {
    return Expression::Cast(CallOf(name, std::move(arguments)), ReadType(ResultType(call)).type);
  }
  if (name == "struct_pack" || name == "union_value" || name == "struct_insert") {
    NameArguments(ResultType(call), name == "struct_insert" ? 1 : 0, arguments);
  } else if (const Json list = data.Peek("bind_data"); list.exists() && arguments.size() == 2) {
    arguments.append_range(ErasedArguments(list.Peek("aggr_expr")));
  } else if (name != "row") {
    return Expression::Unknown(Format("Podium cannot follow its call of `{}`", name));
  }
  return CallOf(name, std::move(arguments));
}

/// An open end is bound as an empty list, which only this spelling gives.
Expression ReadSlice(const Json& call, std::vector<Expression> arguments) {
  const std::vector<Json> given = call.Peek("children").Items();
  for (size_t end = 1; end <= 2; ++end) {
    if (!Describe(given.at(end)).type.ends_with("[]")) continue;
    arguments[end] = end == 2 && given.size() > 3 ? "-" : "";
  }
  const Expression whole = arguments[0];
  arguments.erase(arguments.begin());
  return Sql({"((", whole, ")[", Expression::List(std::move(arguments), " : "), "])"});
}

/// No type can name a struct without names, so each of its members is cast.
Expression CastToRow(const Expression& value, const Json& type) {
  if (type.Peek("id").String() != "STRUCT") return Unreadable();
  std::vector<Expression> members;
  for (const Json& member : type.Peek("type_info").Peek("child_types").Items()) {
    const ColumnInfo to = ReadType(member.Peek("second"));
    if (to.has_unnamed_struct) return Unreadable();
    const std::string place = Format(", {})", members.size() + 1);
    members.push_back(Expression::Cast(Sql({"struct_extract_at(", value, place}), to.type));
  }
  return Sql({"(CASE WHEN ", value, " IS NOT NULL THEN row(", Expression::List(members), ") END)"});
}

Expression ReadCall(const Json& call, const Scope& scope) {
  const std::string name = call.Peek("name").String();
  if (std::ranges::contains(project::UnrepeatableFunctions(), name)) {
    return Expression::Unknown(Format("it calls `{}()`, whose result varies", name));
  }
  std::vector<Expression> arguments = ReadAll(call.Peek("children"), scope);
  if (name == "list_sort" && arguments[0].kind == Form::kColumn &&
      scope.sortable.contains(arguments[0].column)) {
    arguments[0].column = scope.sortable.at(arguments[0].column);
  }
  if (name == "array_slice" || name == "list_slice") return ReadSlice(call, std::move(arguments));
  if (call.Peek("has_serialize").Bool()) {
    return ReadCallWithData(name, call, std::move(arguments), scope);
  }
  if (name == "alias" || call.Peek("original_arguments").Items().size() > arguments.size()) {
    return Expression::Unknown(Format("Podium cannot follow its call of `{}`", name));
  }
  return CallOf(name, std::move(arguments));
}

Expression ReadCast(const Json& cast, const Scope& scope) {
  const Json child = cast.Peek("child");
  const ColumnInfo to = ReadType(ResultType(cast));
  if (child.Peek("expression_class").String() == "BOUND_CONSTANT") {
    const Json text = child.Peek("value").Peek("value");
    if (!scope.clock.empty() && text.is_string() && text.String() == scope.clock) {
      return Expression::Of(Form::kClock);
    }
  }
  Expression value = ReadExpression(child, scope);
  if (ResultType(child).exists() && ResultType(child).Dump() == ResultType(cast).Dump())
    return value;
  const bool is_tried = cast.Peek("try_cast").Bool();
  if (to.has_unnamed_struct) return is_tried ? Unreadable() : CastToRow(value, ResultType(cast));
  if (is_tried) return Sql({"TRY_CAST(", value, " AS " + to.type + ")"});
  if ((to.type == "DATE" || to.type == "TIMESTAMP") && value.kind == Form::kColumn &&
      Describe(child).type == "TIMESTAMP WITH TIME ZONE") {
    return Expression::Of(Form::kCast, {"CAST(podium_utc(", value, ") AS " + to.type + ")"});
  }
  return Expression::Cast(std::move(value), to.type);
}

Expression ReadOperator(const std::string& type, std::vector<Expression> operands) {
  if (operands.empty()) return Unreadable();
  const Expression first = operands[0];
  if (type == "OPERATOR_NOT") return Sql({"(NOT ", first, ")"});
  if (type == "OPERATOR_IS_NULL") return Sql({"(", first, " IS NULL)"});
  if (type == "OPERATOR_IS_NOT_NULL") return Sql({"(", first, " IS NOT NULL)"});
  if (type == "OPERATOR_TRY") return Sql({"TRY(", first, ")"});
  if (type == "OPERATOR_COALESCE") return Sql({"coalesce(", Expression::List(operands), ")"});
  if (type == "CONJUNCTION_OR") return Sql({"(", Expression::List(operands, " OR "), ")"});
  if (type == "CONJUNCTION_AND") {
    std::vector<Expression> parts = {"("};
    parts.append_range(Expression::List(std::move(operands), " AND ").parts);
    parts.emplace_back(")");
    return Expression::Of(Form::kAnd, std::move(parts));
  }
  if (type != "COMPARE_IN" && type != "COMPARE_NOT_IN") return Unreadable();
  operands.erase(operands.begin());
  if (type == "COMPARE_IN" && Sql(operands).ReadsClock()) {
    for (Expression& operand : operands) operand = Expression::Compare(first, "=", operand);
    return ReadOperator("CONJUNCTION_OR", std::move(operands));
  }
  return Sql(
      {"(", first, type == "COMPARE_IN" ? " IN (" : " NOT IN (", Expression::List(operands), "))"});
}

Expression ReadCase(const Json& expression, const Scope& scope) {
  std::vector<Expression> parts = {"(CASE"};
  for (const Json& check : expression.Peek("case_checks").Items()) {
    parts.insert(parts.end(), {" WHEN ", ReadExpression(check.Peek("when_expr"), scope), " THEN ",
                               ReadExpression(check.Peek("then_expr"), scope)});
  }
  parts.insert(parts.end(),
               {" ELSE ", ReadExpression(expression.Peek("else_expr"), scope), " END)"});
  return Sql(std::move(parts));
}

Expression ReadBetween(const Json& between, const Scope& scope) {
  const Expression value = ReadExpression(between.Peek("input"), scope);
  const char* const above = between.Peek("lower_inclusive").Bool() ? ">=" : ">";
  const char* const below = between.Peek("upper_inclusive").Bool() ? "<=" : "<";
  return ReadOperator(
      "CONJUNCTION_AND",
      {Expression::Compare(value, above, ReadExpression(between.Peek("lower"), scope)),
       Expression::Compare(value, below, ReadExpression(between.Peek("upper"), scope))});
}

}  // namespace

Expression ReadExpression(const Json& expression, const Scope& scope) {
  // Under a collation, rows that differ would cancel each other.
  if (const Json type = ResultType(expression);
      type.exists() && type.Dump().contains(R"("collation":)")) {
    return Expression::Unknown("it uses a COLLATE");
  }
  const std::string form = expression.Peek("expression_class").String();
  const std::string type = expression.Peek("type").String();
  if (form == "BOUND_REF" || form == "BOUND_COLUMN_REF") {
    const Json index = form == "BOUND_REF" ? expression.Peek("index")
                                           : expression.Peek("binding").Peek("column_index");
    const auto place = static_cast<size_t>(index.LongOr(0));
    return place < scope.columns.size() ? scope.columns[place] : Unreadable();
  }
  if (form == "BOUND_CONSTANT") return ReadConstant(expression.Peek("value"));
  if (form == "BOUND_CAST") return ReadCast(expression, scope);
  if (form == "BOUND_FUNCTION") return ReadCall(expression, scope);
  if (form == "BOUND_CASE") return ReadCase(expression, scope);
  if (form == "BOUND_BETWEEN") return ReadBetween(expression, scope);
  if (form == "BOUND_COMPARISON") {
    return Compared(ReadExpression(expression.Peek("left"), scope), type,
                    ReadExpression(expression.Peek("right"), scope));
  }
  if (form != "BOUND_OPERATOR" && form != "BOUND_CONJUNCTION") return Unreadable();
  return ReadOperator(type, ReadAll(expression.Peek("children"), scope));
}

Expression Compared(Expression left, const std::string& name, Expression right) {
  static const std::map<std::string, std::string> operators = {
      {"COMPARE_EQUAL", "="},
      {"COMPARE_NOTEQUAL", "<>"},
      {"COMPARE_LESSTHAN", "<"},
      {"COMPARE_GREATERTHAN", ">"},
      {"COMPARE_LESSTHANOREQUALTO", "<="},
      {"COMPARE_GREATERTHANOREQUALTO", ">="},
      {"COMPARE_DISTINCT_FROM", "IS DISTINCT FROM"},
      {"COMPARE_NOT_DISTINCT_FROM", kSameValue}};
  const auto found = operators.find(name);
  if (found == operators.end()) return Unreadable();
  return Expression::Compare(std::move(left), found->second, std::move(right));
}

std::vector<Expression> ErasedArguments(const Json& call) {
  if (!call.Peek("has_serialize").exists() || !call.Peek("has_serialize").Bool()) {
    const bool has_all =
        call.Peek("original_arguments").Items().size() <= call.Peek("children").Items().size();
    return has_all ? std::vector<Expression>() : std::vector{Unreadable()};
  }
  const std::string name = call.Peek("name").String();
  const Json data = call.Peek("function_data");
  if (name == "median" || name == "mad") return {};
  if (data.Peek("separator").exists()) return {sql::QuoteText(data.Peek("separator").String())};
  if (name != "quantile_cont" && name != "quantile_disc" && name != "quantile") {
    return {Expression::Unknown(Format("its `{}` depends on the order of rows", name))};
  }
  // A negative fraction counts from the top.
  const char* const sign = data.Peek("desc").Bool() ? "-" : "";
  const Expression fractions = Expression::List(
      data.Peek("quantiles").Each([&](const Json& it) { return Sql({sign, ReadConstant(it)}); }));
  const auto depth = [](const Json& it) { return std::ranges::count(Describe(it).type, '['); };
  const bool gives_list = depth(call) > depth(call.Peek("children").Items().at(0));
  return {gives_list ? Sql({"[", fractions, "]"}) : fractions};
}

std::string DirectionOf(const Json& sort) {
  const bool descends = sort.Peek("type").String().starts_with("DESC");
  return (descends ? "DESC " : "ASC ") + ReplaceAll(sort.Peek("null_order").String(), "_", " ");
}

ColumnInfo Describe(const Json& expression) {
  ColumnInfo info = ReadType(ResultType(expression));
  if (expression.Peek("alias").exists()) info.label = expression.Peek("alias").String();
  return info;
}

}  // namespace podium::models
