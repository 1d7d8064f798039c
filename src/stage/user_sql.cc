#include "stage/user_sql.h"

#include "base/text.h"
#include "engine/safe_try.h"
#include "engine/sql_text.h"
#include "formats/publish.h"
#include "lake/types.h"
#include "lake/views.h"

namespace podium::stage {
namespace {

/// Binds `before + sql + after`, and blames a failure on the user's part of it.
Result<std::vector<engine::Column>> Bind(engine::Engine& engine, const std::string& before,
                                         const project::Sql& sql, const std::string& after) {
  Result<std::vector<engine::Column>> columns =
      engine.Describe(before + engine::Enclose(sql.text) + after);
  if (columns) return columns;
  const size_t start = before.size() + 1;
  const size_t offset = engine.LastErrorOffset().value_or(0);
  project::Place place = sql.place;
  if (offset >= start && offset - start < sql.text.size()) {
    place.line += engine::LinesBefore(sql.text, offset - start);
  }
  std::string hint = columns.error().hint;
  if (engine::WithSafeTry(sql.text) != sql.text) {
    hint += hint.empty() ? "" : "; ";
    hint += "TRY cannot read the columns of an outer query or a lateral join, but TRY_CAST can";
  }
  return ProjectError(place, columns.error().message, hint);
}

}  // namespace

std::unexpected<Error> ProjectError(const project::Place& place, const std::string& message,
                                    std::string hint) {
  return Fail(Code::kInvalidProject, place.ToString() + ": " + message, std::move(hint));
}

Result<std::vector<engine::Column>> BindQuery(engine::Engine& engine, const project::Sql& query) {
  return Bind(engine, "", query, "");
}

Result<engine::Type> BindExpression(engine::Engine& engine, const project::Sql& expression,
                                    const std::vector<engine::Column>& columns) {
  const std::string from = " FROM " + engine::EmptyRelation(columns);
  const std::vector<engine::Column> result = PODIUM_TRY(Bind(engine, "SELECT ", expression, from));
  // WHERE refuses aggregates, windows and UNNEST, which would look past one row.
  if (result.size() != 1 || !Bind(engine, "SELECT 1" + from + " WHERE ", expression, " IS NULL")) {
    return ProjectError(expression.place, "this must give one value from one row",
                        "aggregates, windows and UNNEST belong in a model");
  }
  return result[0].type;
}

Result<void> BindPredicate(engine::Engine& engine, const project::Sql& predicate,
                           const std::vector<engine::Column>& columns) {
  const engine::Type type = PODIUM_TRY(BindExpression(engine, predicate, columns));
  if (type.kind == engine::Kind::kBoolean) return {};
  return ProjectError(predicate.place,
                      Format("`{}` gives {}, not true or false",
                             Abbreviate(Trim(predicate.text), 60), type.ToSql()),
                      "compare it with something, as in `amount > 0`");
}

Result<engine::Column> BindColumn(const project::ColumnRef& reference,
                                  const project::TableName& table,
                                  const std::vector<engine::Column>& columns) {
  if (const engine::Column* column = engine::FindColumn(columns, reference.name)) return *column;
  const std::vector<std::string> names = engine::NamesOf(columns);
  const std::string nearest = DidYouMean(reference.name, names);
  return ProjectError(reference.place,
                      Format("{} has no column `{}`", table.ToString(), reference.name),
                      nearest.empty() ? "its columns are " + Join(names, ", ") : nearest);
}

Result<void> BindChecks(engine::Engine& engine, const project::TableSettings& settings) {
  const std::string filter = Format("FROM {} WHERE NOT ", lake::QuoteTable(settings.name));
  for (const project::Check& check : settings.checks) {
    PODIUM_TRY(Bind(engine, check.is_query ? "" : filter, check.sql, ""));
  }
  return {};
}

std::vector<std::string> PublishedFormats(const project::TableSettings& settings) {
  std::vector<std::string> names;
  if (settings.publish_delta) names.emplace_back("delta");
  if (settings.publish_hudi) names.emplace_back("hudi");
  return names;
}

Result<void> BindSettings(const project::TableSettings& settings,
                          const std::vector<engine::Column>& columns) {
  for (const std::string& format : PublishedFormats(settings)) {
    const Result<void> shown = formats::CheckColumns(format, columns);
    if (!shown) return ProjectError(settings.place, shown.error().message, shown.error().hint);
  }
  for (const auto& term : settings.partition.value_or(std::vector<iceberg::PartitionTerm>())) {
    const engine::Column column =
        PODIUM_TRY(BindColumn({term.column, settings.partition_place}, settings.name, columns));
    const iceberg::Type type = lake::StoredType(column.type);
    if (term.transform.Accepts(type)) continue;
    return ProjectError(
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

}  // namespace podium::stage
