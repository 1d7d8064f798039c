#include "stages/silver/keys/deduplicate.h"

#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/identity/person.h"
#include "stages/silver/keys/versions.h"
#include "tables/state/record_index.h"

namespace podium::silver {
namespace {

using sql::QuoteNames;

/// The table's rows of the judged rows' keys, with as few columns as will do.
Result<sql::Relation> FindShown(Workspace& work) {
  const Plan& plan = work.plan;
  std::vector<std::string> needed = Distinct({plan.spec.key, plan.order, {lake::kPosition}});
  if (plan.spec.identity && plan.LatestWins()) {
    needed = Distinct({needed, {plan.spec.identity->anonymous, identity::kSentUser}});
  }
  const sql::Relation found = PODIUM_TRY(work.FindByKey(ValidRows(work.judged)));
  return work.Keep("shown", PODIUM_SQL("SELECT {needed} FROM {found}", QuoteNames(needed), found));
}

/// For each of those keys that has no row among `shown`, the delete or dropped row that won it.
Result<sql::Relation> FindHidden(Workspace& work, const sql::Relation& shown) {
  const std::vector<std::string>& key = work.plan.spec.key;
  if (!work.plan.spec.deleted_when && !work.kinds.keys) {
    return PODIUM_RELATION("FROM {shown} WHERE false", shown);
  }
  const sql::Relation state = PODIUM_TRY(work.Find(*work.state, key, ValidRows(work.judged)));
  const std::string same_key = lake::SameValues(key, "hidden", "shown");
  const sql::Relation unshown = PODIUM_RELATION(R"(
      SELECT *, _position AS _origin FROM (FROM {state} WHERE _kind IN ('delete', 'key')) AS hidden
      ANTI JOIN {shown} AS shown ON {same_key})",
                                                state, shown, same_key);
  return work.Keep("hidden", Winners(work.plan, unshown));
}

/// The rows that lose their key, as (_home, _id). Home is `judged`, `table` or `state`.
Result<sql::Relation> FindLosers(Workspace& work, const sql::Relation& shown,
                                 const sql::Relation& hidden) {
  const std::string compared = QuoteNames(Distinct({work.plan.spec.key, work.plan.order}));
  // Whatever is already stored arrived before any new row.
  const sql::Relation all = PODIUM_RELATION(R"(
      SELECT {compared}, _batch_id, _sequence, 'judged' AS _home, _origin FROM {judged}
      UNION ALL SELECT {compared}, -1, 0, 'table', _position FROM {shown}
      UNION ALL SELECT {compared}, -1, 0, 'state', _position FROM {hidden})",
                                            compared, ValidRows(work.judged), shown, hidden);
  // Most keys come once. Their hashes show that cheaply, so only the rest are sorted.
  const std::string rivals = Rivals(work.plan);
  const std::string losers = PODIUM_SQL(R"(
      SELECT _home, _origin AS _id FROM {all}
      WHERE hash({key}) IN (SELECT hash({key}) FROM {all} GROUP BY ALL HAVING count(*) > 1)
      QUALIFY row_number() OVER ({rivals}) > 1)",
                                        all, QuoteNames(work.plan.spec.key), rivals);
  return work.Keep("losers", losers);
}

/// Where the first arrival wins, a duplicate with other values may have been meant as a correction.
/// `lost` has the `_origin` of the judged rows that lose.
Result<void> ReportDifferingDuplicates(Workspace& work, const sql::Relation& lost) {
  const Plan& plan = work.plan;
  if (plan.LatestWins() || plan.spec.row_hash || PODIUM_TRY(work.Count(lost)) == 0) return {};

  const std::vector<std::string> fields = sql::NamesOf(plan.fields);
  const std::string kept = PODIUM_SQL("SELECT {fields} FROM {judged} WHERE _verdict = {kKept}",
                                      QuoteNames(fields), work.judged, +kKept);
  const sql::Relation dropped =
      PODIUM_TRY(work.Keep("dropped", PODIUM_SQL("{kept} AND _origin IN {lost}", kept, lost)));
  const sql::Relation stored = PODIUM_TRY(work.FindByKey(dropped));
  const std::string same_key = lake::SameValues(plan.spec.key, "dropped", "staying");
  const std::string same_row = lake::SameValues(fields, "dropped", "staying");
  const sql::Relation differing =
      PODIUM_RELATION(R"(
      SELECT concat_ws(', ', {key}) AS _example
      FROM ({kept} AND _origin NOT IN {lost} UNION ALL SELECT {fields} FROM {stored}) AS staying
      JOIN {dropped} AS dropped ON {same_key}
      WHERE NOT ({same_row}))",
                      QuoteNames(plan.spec.key, "dropped."), kept, lost, QuoteNames(fields), stored,
                      dropped, same_key, same_row);
  if (const auto [count, key] = PODIUM_TRY(work.CountWithExample(differing)); count > 0) {
    work.outcome.notes.push_back(
        Format("{} differed from the row that stays, as for key {}; to let corrections win, set "
               "`order_by: _arrival` or name a version column",
               Counted(count, "dropped duplicate"), Abbreviate(key, 80)));
  }
  return {};
}

}  // namespace

Result<Resolution> Deduplicate(Workspace& work) {
  const Plan& plan = work.plan;
  Resolution resolution{
      .added = PODIUM_RELATION("SELECT {fields} FROM {judged} WHERE _verdict = {kKept}",
                               QuoteNames(sql::NamesOf(plan.fields)), work.judged, +kKept),
      .removed = NoPositions(),
      .winners = PODIUM_RELATION("FROM {judged} WHERE _verdict IN ({kExpired}, {kKept})",
                                 work.judged, +kExpired, +kKept)};
  if (plan.spec.key.empty()) return resolution;

  const sql::Relation shown = PODIUM_TRY(FindShown(work));
  const sql::Relation hidden = PODIUM_TRY(FindHidden(work, shown));
  const sql::Relation losers = PODIUM_TRY(FindLosers(work, shown, hidden));
  const auto lost_in = [&](std::string_view home) {
    return PODIUM_RELATION("SELECT _id FROM {losers} WHERE _home = '{home}'", losers, home);
  };
  PODIUM_TRY(ReportDifferingDuplicates(work, lost_in("judged")));

  // Where rows replace each other, one that loses is a version too.
  const bool has_versions = work.kinds.HasVersions();
  if (has_versions && plan.LatestWins()) PODIUM_TRY(LogVersions(work));
  work.outcome.rows.duplicate = PODIUM_TRY(
      work.engine.executor().Delete(work.judged, "_origin IN " + lost_in("judged").text()));
  if (has_versions && !plan.LatestWins()) PODIUM_TRY(LogVersions(work));

  if (plan.LatestWins()) resolution.removed = AtPositions(shown, lost_in("table"));
  if (!plan.spec.deleted_when) return resolution;
  const sql::Relation deletes = WithVerdict(work.judged, kDelete);
  work.outcome.rows.delete_records = PODIUM_TRY(work.Count(deletes));
  if (has_versions) return resolution;
  const sql::Relation beaten = AtPositions(OfKind(hidden, "delete"), lost_in("state"));
  PODIUM_TRY(lake::KeyedTable(*work.state, plan.spec.key).Delete(beaten));
  const std::string compared = QuoteNames(Distinct({plan.spec.key, plan.order}));
  PODIUM_TRY(
      work.AppendState(PODIUM_SQL("SELECT {compared}, 'delete' AS _kind, {kArrival} FROM {deletes}",
                                  compared, kArrival, deletes)));
  return resolution;
}

}  // namespace podium::silver
