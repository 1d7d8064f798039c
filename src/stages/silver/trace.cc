#include "stages/silver/trace.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/temp_table.h"
#include "stages/bronze/table.h"
#include "stages/silver/backlog.h"
#include "stages/silver/history.h"
#include "stages/silver/judge/judge.h"
#include "stages/silver/keys/deduplicate.h"
#include "stages/silver/refresh.h"

namespace podium::silver {
namespace {

using sql::QuoteText;

/// (_origin, fate, reason) for the valid rows of `valid`.
std::string FatesOfValidRows(const Plan& plan, const std::string& valid) {
  if (plan.spec.history) {
    const std::string log = PODIUM_SQL(
        "(SELECT *, if(_verdict = {kDelete}, 'delete', 'version') AS _kind FROM {valid})", +kDelete,
        valid);
    return Format(
        "SELECT _origin, CASE turn._kind WHEN 'version' THEN 'kept' WHEN 'delete' THEN 'deleted' "
        "ELSE 'unchanged' END AS _fate, coalesce(if(turn._kind = 'version', 'opens a version', "
        "'closes the last version') || ' at ' || turn.effective_from, 'it changes nothing, or a "
        "later "
        "arrival has the same `order_by`') AS _why FROM {} LEFT JOIN ({}) AS turn USING (_origin)",
        valid, TurningPoints(plan, log));
  }
  const std::string why =
      !plan.LatestWins() ? "the first valid arrival wins: "
      : plan.order.empty()
          ? "the latest arrival wins: "
          : Format("the greatest {} wins, then the latest arrival: ", Join(plan.order, ", "));
  return Format(
      "SELECT _origin, CASE WHEN row_number() OVER rivals > 1 THEN '{}' WHEN _verdict = {} THEN "
      "'deleted' ELSE 'kept' END AS _fate, CASE WHEN row_number() OVER rivals > 1 THEN {} || "
      "first(_source_file || ':' || _offset) OVER rivals WHEN _verdict = {} THEN '`deleted_when` "
      "holds' "
      "END AS _why FROM {} WINDOW rivals AS (PARTITION BY {} ORDER BY {})",
      plan.LatestWins() ? "superseded" : "duplicate", +kDelete, QuoteText(why), +kDelete, valid,
      sql::QuoteNames(plan.spec.key), WinnerFirst(plan));
}

Result<int64_t> LastBatchTaken(const step::Context& context, const Plan& plan) {
  const lake::TablePtr table = PODIUM_TRY(context.lake.Find(plan.spec.table.name));
  if (table == nullptr || !table->progress()) return 0;
  return BatchOf(*table->progress());
}

/// The judged rows of the key, with `_source_file`, `_offset`, `_data` and `_is_excluded`.
Result<sql::TempTable> FindRecords(const step::Context& context, const Plan& plan,
                                   const std::vector<std::string>& key) {
  std::vector<sql::Column> columns;
  std::string is_unreadable = "false";
  std::string mentions_key = "true";
  for (size_t i = 0; i < key.size(); ++i) {
    columns.push_back(*sql::FindColumn(plan.fields, plan.spec.key[i]));
    is_unreadable += Format(" OR {} IS NULL", sql::QuoteName(plan.spec.key[i]));
    mentions_key += Format(" AND contains(_rejected[1]._data, {})", QuoteText(key[i]));
  }
  const lake::TablePtr source = PODIUM_TRY(context.lake.Get(plan.spec.from));
  const std::string rows = PODIUM_TRY(source->Scan(lake::Positions::kInclude));
  const Judge judge = PODIUM_TRY(MakeJudge(context.engine(), plan, rows));
  const sql::TempTable judged =
      PODIUM_TRY(sql::TempTable::Create(context.engine(), "judged", judge.query));
  const sql::TempTable found = PODIUM_TRY(
      sql::TempTable::Create(context.engine(), "found",
                             Format("FROM {} WHERE {} OR (({}) AND {})", judged.name(),
                                    KeyMatches(columns, key), is_unreadable, mentions_key)));
  return sql::TempTable::Create(
      context.engine(), "records",
      Format("FROM {} JOIN (SELECT _position AS _origin, _source_file, _offset, _data, {} AS "
             "_is_excluded FROM {}) USING (_origin)",
             found.name(), bronze::ExcludedSql(plan.source), rows));
}

}  // namespace

std::string KeyMatches(const std::vector<sql::Column>& columns,
                       const std::vector<std::string>& values) {
  std::vector<std::string> tests;
  tests.reserve(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    tests.push_back(Format("({0} = TRY_CAST({1} AS {2}) OR ({0} IS NULL AND {1} = ''))",
                           sql::QuoteName(columns[i].name), QuoteText(values[i]),
                           columns[i].type.ToSql()));
  }
  return "(" + Join(tests, " AND ") + ")";
}

Result<std::vector<TracedRecord>> TraceRecords(const step::Context& context,
                                               const project::SilverSpec& spec,
                                               const std::vector<std::string>& key) {
  const Plan plan = PODIUM_TRY(PlanFromLake(context, spec));
  const sql::TempTable records = PODIUM_TRY(FindRecords(context, plan, key));
  const int64_t last_batch = PODIUM_TRY(LastBatchTaken(context, plan));
  const std::string valid = PODIUM_SQL(
      "(FROM {name} WHERE {kIsValid} AND NOT _is_excluded AND _batch_id <= {last_batch})",
      records.name(), kIsValid, last_batch);
  const sql::TextRows rows = PODIUM_TRY(context.engine().Texts(Format(
      "SELECT _source_file, _offset, _batch_id, _received_at, _data, unnest(CASE "
      "WHEN _is_excluded THEN {{fate: 'excluded', why: 'the source''s `exclude` names it'}} "
      "WHEN _batch_id > {} THEN {{fate: 'pending', why: 'the table has not taken its batch in "
      "yet'}} "
      "WHEN _verdict = {} THEN {{fate: 'quarantined', why: _rejected[1].rule || ': ' || "
      "_rejected[1].reason}} "
      "WHEN _verdict = {} THEN {{fate: 'filtered', why: '`where` does not select it'}} "
      "ELSE {{fate: _fate, why: _why}} END) "
      "FROM {} LEFT JOIN ({}) USING (_origin) ORDER BY _batch_id, _sequence",
      last_batch, +kQuarantined, +kFiltered, records.name(), FatesOfValidRows(plan, valid))));

  std::vector<TracedRecord> traced;
  for (const auto& row : rows) {
    traced.push_back({row[0].value_or(""), std::stoll(row[1].value_or("0")),
                      std::stoll(row[2].value_or("0")), row[3].value_or(""), row[4].value_or(""),
                      row[5].value_or(""), row[6].value_or("")});
  }
  return traced;
}

}  // namespace podium::silver
