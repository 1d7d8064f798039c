#include "stages/step/user_sql.h"

#include "base/text.h"
#include "io/sql/analysis/safe_try.h"
#include "io/sql/sql_text.h"
#include "tables/lake/types/types.h"
#include "tables/lake/views.h"
#include "tables/publish/publish.h"

namespace podium::step {
namespace {

/// Binds `before + sql + after`, and blames a failure on the user's part of it.
Result<std::vector<sql::Column>> Bind(sql::Engine& engine, const std::string& before,
                                      const project::Sql& sql, const std::string& after) {
  Result<std::vector<sql::Column>> columns =
      engine.Describe(before + sql::Enclose(sql.text) + after);
  if (columns) return columns;
  const size_t start = before.size() + 1;
  const size_t offset = engine.LastErrorOffset().value_or(0);
  project::Place place = sql.place;
  if (offset >= start && offset - start < sql.text.size()) {
    place.line += sql::LinesBefore(sql.text, offset - start);
  }
  std::string hint = columns.error().hint;
  if (sql::WithSafeTry(sql.text) != sql.text) {
    hint += hint.empty() ? "" : "; ";
    hint += "TRY cannot read the columns of an outer query or a lateral join, but TRY_CAST can";
  }
  return project::Invalid(place, columns.error().message, hint);
}

}  // namespace

Result<std::vector<sql::Column>> BindQuery(sql::Engine& engine, const project::Sql& query) {
  return Bind(engine, "", query, "");
}

Result<sql::Type> BindExpression(sql::Engine& engine, const project::Sql& expression,
                                 const std::vector<sql::Column>& columns) {
  const std::string from = " " + sql::EmptyRelation(columns).SelectAll();
  const std::vector<sql::Column> result = PODIUM_TRY(Bind(engine, "SELECT ", expression, from));
  // WHERE refuses aggregates, windows and UNNEST, which would look past one row.
  if (result.size() != 1 || !Bind(engine, "SELECT 1" + from + " WHERE ", expression, " IS NULL")) {
    return project::Invalid(expression.place, "this must give one value from one row",
                            "aggregates, windows and UNNEST belong in a model");
  }
  return result[0].type;
}

Result<void> BindPredicate(sql::Engine& engine, const project::Sql& predicate,
                           const std::vector<sql::Column>& columns) {
  const sql::Type type = PODIUM_TRY(BindExpression(engine, predicate, columns));
  if (type.kind == sql::Kind::kBoolean) return {};
  return project::Invalid(predicate.place,
                          Format("`{}` gives {}, not true or false",
                                 Abbreviate(Trim(predicate.text), 60), type.ToSql()),
                          "compare it with something, as in `amount > 0`");
}

Result<sql::Column> BindColumn(const project::ColumnRef& reference, const project::TableName& table,
                               const std::vector<sql::Column>& columns) {
  if (const sql::Column* column = sql::FindColumn(columns, reference.name)) return *column;
  const std::vector<std::string> names = sql::NamesOf(columns);
  const std::string nearest = DidYouMean(reference.name, names);
  return Invalid(reference.place, Format("{} has no column `{}`", table.ToString(), reference.name),
                 nearest.empty() ? "its columns are " + Join(names, ", ") : nearest);
}

Result<void> BindChecks(sql::Engine& engine, const project::TableSettings& settings) {
  const std::string filter = lake::QuoteTable(settings.name).SelectAll() + " WHERE NOT ";
  for (const project::Check& check : settings.checks) {
    PODIUM_TRY(Bind(engine, check.is_query ? "" : filter, check.sql, ""));
  }
  return {};
}

Result<void> BindSettings(const project::TableSettings& settings,
                          const std::vector<sql::Column>& columns) {
  for (const std::string& format : settings.publish) {
    const Result<void> shown = formats::CheckColumns(format, columns);
    if (!shown) return project::Invalid(settings.place, shown.error().message, shown.error().hint);
  }
  for (const auto& term : settings.partition.value_or(std::vector<iceberg::PartitionTerm>())) {
    const sql::Column column =
        PODIUM_TRY(BindColumn({term.column, settings.partition_place}, settings.name, columns));
    const iceberg::Type type = lake::StoredType(column.type);
    if (term.transform.Accepts(type)) continue;
    return project::Invalid(
        settings.partition_place,
        Format("cannot partition by {} of `{}`, which is a {}", term.transform.ToString(),
               column.name, iceberg::TypeName(type)),
        "year, month and day take dates and timestamps, and hour timestamps; bucket "
        "and truncate take integers, decimals and strings");
  }
  for (const project::ColumnRef& column : settings.sort.empty() ? settings.zorder : settings.sort) {
    PODIUM_TRY(BindColumn(column, settings.name, columns));
  }
  return {};
}

}  // namespace podium::step
