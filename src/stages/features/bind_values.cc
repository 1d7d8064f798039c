#include "stages/features/bind_values.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/analysis/sql_analysis.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/value.h"
#include "io/sql/value_text.h"
#include "stages/step/copied_types.h"
#include "stages/step/user_sql.h"
#include "tables/lake/types/types.h"

namespace podium::features {
namespace {

using project::FeatureValue;
using sql::Column;
using sql::Kind;
using sql::Type;

struct Expression {
  std::string sql;
  Type type;
};

bool IsNested(const Type& type) { return !type.children.empty(); }

/// A user's expression over `columns`, cast to the type that stores it.
Result<Expression> BindStored(sql::Engine& engine, const project::Sql& sql,
                              const std::vector<Column>& columns) {
  const std::string key = "feature-sql " + sql::EmptyRelation(columns).text() + sql.text;
  const auto bind = [&] { return step::BindExpression(engine, sql, columns); };
  const Type type = *PODIUM_TRY(engine.Memo<const Type>(key, bind));
  const Type stored = lake::AsStored({{"", type}})[0].type;
  return Expression{sql::Enclose(sql.text) + (stored == type ? "" : "::" + stored.ToSql()), stored};
}

/// Null unless `predicate` holds, so that a measure skips the event.
Expression Flag(const std::string& predicate) {
  return {PODIUM_SQL("CASE WHEN {predicate} THEN true END", predicate), {Kind::kBoolean}};
}

std::unexpected<Error> Unsuitable(const project::Sql& sql, const Type& type,
                                  std::string_view wanted) {
  return project::Invalid(
      sql.place, Format("`{}` is {}, not {}", Abbreviate(Trim(sql.text), 60), type.ToSql(), wanted),
      "name another column, or convert this one in SQL");
}

class Binder {
 public:
  Binder(sql::Engine& engine, const std::vector<Column>& columns, Plan& plan)
      : engine_(engine), columns_(columns), plan_(plan) {}

  Result<void> Add(const FeatureValue& value) {
    Measure measure{.name = value.name, .aggregate = value.aggregate};
    measure.length = static_cast<size_t>(value.length);
    if (value.window) measure.window = Window::Hopping(*value.window);
    if (value.where) {
      const Expression where = PODIUM_TRY(Bind(*value.where));
      if (where.type.kind != Kind::kBoolean)
        return Unsuitable(*value.where, where.type, "true or false");
      measure.filter = Input(Flag(where.sql));
    }
    measure.type = {value.aggregate == Aggregate::kCount ? Kind::kBigInt : Kind::kDouble};
    Output output{{value.name, measure.type}, Format("_measure{}", plan_.program.measures.size())};
    if (value.argument) PODIUM_TRY(BindArgument(*value.argument, measure, output));
    if (value.by) PODIUM_TRY(BindBy(*value.by, measure, output));
    plan_.program.measures.push_back(std::move(measure));
    plan_.measured.push_back(std::move(output));
    return {};
  }

  /// Orders the events of one time by key, and by the values that `last` takes if keys can tie.
  void AddTie() {
    if (listed_.empty()) return;
    std::vector<Expression> parts;
    for (const std::string& name : identity::StoredKey(plan_.source)) {
      parts.push_back({sql::QuoteName(name), Read(name)->type});
    }
    if (parts.empty() || plan_.source.history)
      parts.insert(parts.end(), listed_.begin(), listed_.end());
    // A key of one column is never null.
    if (parts.size() == 1 && plan_.source.key.size() == 1 && !plan_.source.row_hash &&
        !IsNested(parts[0].type)) {
      plan_.program.tie = Input(parts[0]);
      return;
    }
    const std::string terms =
        JoinEach(parts, ", ", [](const auto& part) { return part.sql + ", 'ASC NULLS LAST'"; });
    plan_.program.tie = Input({PODIUM_SQL("create_sort_key({terms})", terms), {Kind::kBlob}});
  }

  /// Notes that a column is read. Null if the source has none of that name.
  const Column* Read(std::string_view name) {
    const Column* column = sql::FindColumn(columns_, name);
    if (column != nullptr && !std::ranges::contains(plan_.read, *column))
      plan_.read.push_back(*column);
    return column;
  }

 private:
  Result<Expression> Bind(const project::Sql& sql) {
    if (const Column* column = Read(sql.text))
      return Expression{sql::QuoteName(column->name), column->type};
    if (const auto facts = sql::AnalyzeExpression(engine_, sql.text)) {
      for (const sql::Mention& mention : facts->columns) {
        Read(mention.name);
        for (const std::string& part : Split(mention.qualifier, ".")) Read(part);
      }
    }
    // The parser takes the column in `name.lower()` for a schema.
    const std::string text = ReplaceAll(ToLower(sql.text), "\"", "");
    for (const Column& column : columns_) {
      if (text.contains(ToLower(column.name) + ".")) Read(column.name);
    }
    return BindStored(engine_, sql, columns_);
  }

  size_t Input(const Expression& expression) {
    const size_t number = std::ranges::find(plan_.inputs, expression.sql) - plan_.inputs.begin();
    if (number == plan_.inputs.size()) {
      plan_.inputs.push_back(expression.sql);
      plan_.program.inputs.push_back(expression.type);
    }
    return number;
  }

  Result<void> BindArgument(const project::Sql& sql, Measure& measure, Output& output) {
    Expression argument = PODIUM_TRY(Bind(sql));
    const Type type = argument.type;
    switch (measure.aggregate) {
      case Aggregate::kCount:
        argument = Flag(argument.sql + " IS NOT NULL");
        break;
      case Aggregate::kSum:
      case Aggregate::kAvg:
        if (!sql::IsNumber(type.kind) && type.kind != Kind::kBoolean)
          return Unsuitable(sql, type, "a number");
        if (measure.aggregate == Aggregate::kSum) measure.type = SumType(type);
        break;
      case Aggregate::kMin:
      case Aggregate::kMax:
        if (IsNested(type)) return Unsuitable(sql, type, "a single value");
        measure.type = type;
        break;
      case Aggregate::kSecondsSince:
        if (!type.IsTime()) return Unsuitable(sql, type, "a time");
        argument = {Format("epoch_us({})", argument.sql), {Kind::kBigInt}};
        break;
      default:
        if (IsNested(type)) argument = {Format("to_json({})::VARCHAR", argument.sql), {}};
        measure.type = {Kind::kBigInt};
    }
    output.column.type = measure.type;
    if (measure.aggregate == Aggregate::kLast) {
      listed_.push_back(argument);
      measure.type = Type::ListOf(argument.type);
      output.column.type = Type::ListOf(type);
      if (IsNested(type)) output.sql += "::JSON[]::" + output.column.type.ToSql();
    }
    measure.argument = Input(argument);
    return {};
  }

  static Type SumType(const Type& term) {
    if (term.kind == Kind::kDecimal) return {Kind::kDecimal, kMaxDecimalPrecision, term.scale};
    return {sql::IsReal(term) ? Kind::kDouble : Kind::kBigInt};
  }

  Result<void> BindBy(const project::Sql& sql, Measure& measure, Output& output) {
    const Expression by = PODIUM_TRY(Bind(sql));
    const Type& key = by.type.kind == Kind::kList ? by.type.children[0].type : by.type;
    if (IsNested(key)) return Unsuitable(sql, by.type, "a single value or a list of them");
    measure.by = Input(by);
    measure.type = {.kind = Kind::kMap, .children = {{"key", key}, {"value", measure.type}}};
    output.column.type = measure.type;
    return {};
  }

  sql::Engine& engine_;
  const std::vector<Column>& columns_;
  Plan& plan_;
  std::vector<Expression> listed_;  ///< The arguments of `last`.
};

/// Whether `value` names one of `others`, or itself.
bool NamesAny(sql::Engine& engine, const FeatureValue& value,
              const std::vector<const FeatureValue*>& others) {
  const auto facts = sql::AnalyzeExpression(engine, value.argument->text);
  return facts && std::ranges::any_of(facts->columns, [&](const sql::Mention& mention) {
           return std::ranges::any_of(others, [&](const FeatureValue* other) {
             return EqualsIgnoringCase(other->name, mention.name) ||
                    EqualsIgnoringCase(other->name, mention.qualifier);
           });
         });
}

}  // namespace

Result<void> BindAggregates(sql::Engine& engine, const std::vector<Column>& columns, Plan& plan) {
  Binder binder(engine, columns, plan);
  binder.Read(plan.entity.name);
  for (const FeatureValue& value : plan.spec.values) {
    if (value.aggregate != Aggregate::kSql) PODIUM_TRY(binder.Add(value));
  }
  binder.AddTie();
  // An entity is dropped at the very moment that it has been idle for `ttl`.
  if (plan.spec.ttl) plan.program.activity = Window{*plan.spec.ttl - 1, 1};
  return {};
}

Result<void> BindDerived(sql::Engine& engine, Plan& plan) {
  std::vector<Column> visible = plan.attributes;
  visible.push_back(plan.entity);
  for (const Output& output : plan.measured) visible.push_back(output.column);
  std::vector<const FeatureValue*> waiting;
  for (const FeatureValue& value : plan.spec.values) {
    if (value.aggregate == Aggregate::kSql) waiting.push_back(&value);
  }
  while (!waiting.empty()) {
    const auto ready = std::ranges::find_if(
        waiting, [&](const FeatureValue* value) { return !NamesAny(engine, *value, waiting); });
    if (ready == waiting.end()) {
      return project::Invalid(
          waiting[0]->place,
          Format("`{}` depends on a value that depends on itself", waiting[0]->name),
          "`sql` sees the group's other values, not the events' columns");
    }
    const project::Sql sql =
        PODIUM_TRY(step::WithAttributeTypes(engine, plan.spec, visible, *(*ready)->argument));
    const Expression stored = PODIUM_TRY(BindStored(engine, sql, visible));
    visible.push_back({(*ready)->name, stored.type});
    plan.derived.push_back({visible.back(), stored.sql});
    waiting.erase(ready);
  }
  plan.values = plan.attributes;
  for (const FeatureValue& value : plan.spec.values) {
    plan.values.push_back(*sql::FindColumn(visible, value.name));
  }
  return {};
}

}  // namespace podium::features
