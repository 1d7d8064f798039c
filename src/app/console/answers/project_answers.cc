#include "app/console/answers/answers.h"
#include "app/console/answers/rows.h"
#include "base/text.h"
#include "operations/reports/health.h"
#include "operations/reports/lineage_json.h"
#include "operations/reports/table_facts.h"

namespace podium::console {
namespace {

using operations::Session;
using operations::TableFacts;

constexpr const char* kRecentRuns = R"(
SELECT run_id AS id, min(started_at) AS started_at, sum(seconds) AS seconds,
  count(*) FILTER (status = 'done' AND action <> 'none') AS tables_changed,
  coalesce(sum(rows_in) FILTER (table_name LIKE 'bronze.%'), 0)::BIGINT AS rows_in,
  coalesce(sum(rows_written) FILTER (status = 'done'), 0)::BIGINT AS rows_written,
  coalesce(sum(rows_quarantined) FILTER (status = 'done'), 0)::BIGINT AS rows_quarantined,
  coalesce(list(table_name ORDER BY table_name) FILTER (status = 'blocked'), []) AS blocked,
  coalesce(list(table_name ORDER BY table_name) FILTER (status = 'failed'), []) AS failed
FROM meta.runs
WHERE started_at IN (SELECT DISTINCT started_at FROM meta.runs ORDER BY started_at DESC LIMIT 50)
GROUP BY run_id ORDER BY 2 DESC)";

/// One table that cannot be read must not hide the others. Its own route gives the reason.
std::vector<TableFacts> ReadableTables(Session& session, bool with_internal) {
  std::vector<TableFacts> tables;
  for (const lake::TableName& name : operations::ListTables(session, with_internal)) {
    if (operations::IsInternal(name) && name.role() != TableRole::kMeta) continue;
    if (Result<TableFacts> facts = operations::Inspect(session, name))
      tables.push_back(*std::move(facts));
  }
  return tables;
}

}  // namespace

Result<Json> Lineage(Session& session, const Question& /*question*/) {
  PODIUM_TRY(session.LoadProject());
  return operations::LineageJson(session.project(), session.project().graph);
}

Result<Json> RecentRuns(Session& session, const Question& /*question*/) {
  if (PODIUM_TRY(session.lake().Find(lake::TableName::Of(TableRole::kMeta, "runs"))) == nullptr)
    return Json::Raw("[]");
  return ReadObjects(session, kRecentRuns);
}

Result<Json> Health(Session& session, const Question& question) {
  PODIUM_TRY(session.LoadProject());
  return operations::HealthJson(PODIUM_TRY(operations::Health(session, question.now, false)));
}

Result<Json> Schemas(Session& session, const Question& /*question*/) {
  const auto column_json = [](const TableFacts::Column& column) {
    return Json::Object({{"name", column.name}, {"type", column.type}});
  };
  return Json::List(ReadableTables(session, true), [&](const TableFacts& table) {
    return Json::Object(
        {{"name", table.name.ToString()}, {"columns", Json::List(table.columns, column_json)}});
  });
}

Result<Json> Tables(Session& session, const Question& /*question*/) {
  return Json::List(ReadableTables(session, false), operations::SummaryJson);
}

}  // namespace podium::console
