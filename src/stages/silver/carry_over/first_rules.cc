#include "stages/silver/carry_over/first_rules.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/analysis/safe_try.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::silver {
namespace {

/// Two-digit years from 40 to 68 were read as years of this century.
Result<bool> MayHaveGuessedCentury(const Plan& plan, const lake::Table& table) {
  std::string is_late = "false";
  for (const project::ColumnSpec& column : plan.spec.columns) {
    const values::ColumnType& type = column.cast.type;
    if (type.scalar != values::Scalar::kDate && type.scalar != values::Scalar::kTimestamp) continue;
    if (type.list_depth > 0) return true;
    // The bounds allow for any zone.
    is_late += PODIUM_SQL(" OR {name} BETWEEN DATE '2039-12-30' AND DATE '2069-01-02'",
                          sql::QuoteName(column.name));
  }
  return PODIUM_TRY(table.services().engine.Integer(PODIUM_SQL(
             "SELECT count(*) FROM {Scan} WHERE {is_late}", PODIUM_TRY(table.Scan()), is_late))) >
         0;
}

}  // namespace

bool HasTry(const std::optional<project::Sql>& sql) {
  return sql && sql::WithSafeTry(sql->text) != sql->text;
}

bool MayHaveWrongRows(const Plan& plan, const lake::Table& table) {
  const project::SilverSpec& spec = plan.spec;
  // Versions could overlap, and added columns could round or lose values.
  return spec.history || !plan.added_fields.empty() || HasTry(spec.where) ||
         HasTry(spec.deleted_when) ||
         std::ranges::any_of(spec.columns, [](const auto& column) { return HasTry(column.sql); }) ||
         std::ranges::any_of(spec.expect,
                             [](const auto& rule) { return HasTry(rule.predicate); }) ||
         MayHaveGuessedCentury(plan, table).value_or(true);
}

}  // namespace podium::silver
