#include "stages/models/update/workspace.h"

#include "io/sql/sql_text.h"

namespace podium::models {

Workspace::Workspace(const step::Context& given_context, const Plan& given_plan,
                     lake::KeyedState* given_state)
    : context(given_context),
      plan(given_plan),
      state(given_state),
      now(sql::InstantLiteral(given_context.now)) {}

Result<void> Workspace::Spend(int64_t rows, const std::string& what) {
  if (!budget_) return {};
  *budget_ -= rows;
  if (*budget_ < 0) return GiveUp("an update would cost more, since " + what);
  return {};
}

std::unexpected<Error> Workspace::GiveUp(const std::string& why) {
  why_costly_ = why;
  return Fail(Code::kUnsupported, why);
}

Result<Workspace::Kept> Workspace::Keep(const sql::Relation& rows) {
  const sql::TempTable& table = tables_.emplace_back(
      PODIUM_TRY(sql::TempTable::Create(context.engine(), "part", rows.SelectAll())));
  PODIUM_TRY(Spend(table.rows(), "the changes reach most of its rows"));
  return Kept{table.name(), table.rows()};
}

Result<int64_t> CountInputRows(const step::Context& context, const Plan& plan) {
  int64_t rows = 0;
  for (const lake::TableName& name : plan.Tables()) {
    rows += PODIUM_TRY(PODIUM_TRY(context.lake.Get(name))->CountRows());
  }
  return rows;
}

}  // namespace podium::models
