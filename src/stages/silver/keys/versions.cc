#include "stages/silver/keys/versions.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::silver {

Result<void> RequireVersions(const step::Context& context, const project::SilverSpec& spec) {
  const lake::TablePtr table = PODIUM_TRY(context.lake.Get(spec.table.name));
  const StateKinds kinds = StateKinds::In(step::Checkpoint::Of(table.get()));
  if (kinds.versions == StateKinds::Versions::kAll) return {};
  return Fail(
      Code::kUsage,
      Format("{} does not keep the earlier versions of its rows yet", spec.table.name.ToString()),
      "run `podium run` first");
}

Result<sql::Relation> LogVersions(Workspace& work) {
  const Plan& plan = work.plan;
  const std::string fields = sql::QuoteNames(sql::NamesOf(plan.fields));
  const sql::Relation arrived = PODIUM_RELATION(R"(
      SELECT {fields}, if(_verdict = {kDelete}, 'delete', 'version') AS _kind, {kArrival}
      FROM {judged} WHERE _verdict IN ({kKept}, {kDelete}))",
                                                fields, +kDelete, kArrival, work.judged, +kKept);
  const sql::Relation stored = PODIUM_TRY(work.Find(*work.state, plan.spec.key, arrived));
  // A new row comes last among those of its key and order, so the one before it never changes.
  const std::string place = sql::QuoteNames(Distinct({plan.spec.key, plan.order}));
  const std::string versions = PODIUM_SQL(R"(
      FROM (SELECT *, true AS _is_new FROM {arrived} UNION ALL BY NAME
            SELECT * EXCLUDE (_position), false AS _is_new FROM {stored} WHERE {kIsVersion})
      QUALIFY NOT _is_new OR row({fields}, _kind) IS DISTINCT FROM
        lag(row({fields}, _kind)) OVER (PARTITION BY {place} ORDER BY _batch_id, _sequence))",
                                          arrived, stored, kIsVersion, fields, place);
  sql::Relation log = PODIUM_TRY(work.Keep("log", versions));
  PODIUM_TRY(
      work.AppendState(PODIUM_SQL("SELECT * EXCLUDE (_is_new) FROM {log} WHERE _is_new", log)));
  return log;
}

}  // namespace podium::silver
