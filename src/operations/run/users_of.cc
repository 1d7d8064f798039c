#include "operations/run/users_of.h"

#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/bronze/erased/forgotten_filter.h"
#include "stages/silver/judge/judge.h"

namespace podium::operations {

project::SilverSpec ForJudging(project::SilverSpec table) {
  table.enrich.clear();
  table.table = {.name = table.table.name, .place = table.table.place};
  // An outline may lack these columns.
  if (table.identity && (table.FindColumn(table.identity->user) == nullptr ||
                         table.FindColumn(table.identity->anonymous) == nullptr)) {
    table.identity.reset();
  }
  if (table.FindColumn(table.time) == nullptr) table.time.clear();
  return table;
}

std::string UserOfJudgedRow(const project::Project& project, const project::SilverSpec& table) {
  std::string user = sql::QuoteName(table.person) + "::VARCHAR";
  if (!bronze::SharesItsSource(project, table)) return user;
  return PODIUM_SQL("CASE WHEN _verdict <> {kFiltered} THEN {user} END", +silver::kFiltered, user);
}

Result<std::string> UsersOfRecords(const step::Context& context, const project::SilverSpec& table,
                                   const sql::Relation& records) {
  const project::SilverSpec spec = ForJudging(table);
  const silver::Plan plan =
      PODIUM_TRY(silver::MakePlan(context.engine(), context.project, spec, {}, {}));
  const silver::Judge judge = PODIUM_TRY(silver::MakeJudge(context.engine(), plan, records));
  const std::string user = UserOfJudgedRow(context.project, table);
  return PODIUM_SQL("SELECT _origin AS _position, {user} AS _user FROM ({query})", user,
                    judge.query);
}

}  // namespace podium::operations
