#include "stages/silver/keys/deduplicate.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/silver/judge/judge.h"
#include "stages/silver/keys/versions.h"
#include "tables/state/record_index.h"

namespace podium::silver {
namespace {

using sql::QuoteNames;

/// For each of `keys` that has no row among `shown`, the delete or dropped row that stands for it.
Result<std::string> FindHidden(Workspace& work, const std::string& keys, const std::string& shown) {
  const std::vector<std::string>& key = work.plan.spec.key;
  const Target nothing{.columns = work.state.columns};
  const bool hides_rows = work.plan.spec.deleted_when || work.kinds.keys;
  std::string stored = PODIUM_TRY(work.Find(hides_rows ? work.state : nothing, key, keys));
  if (!hides_rows) return stored;
  const std::string unshown = Format(
      "SELECT *, _position AS _origin FROM (FROM {} WHERE _kind IN ('delete', 'key')) AS hidden "
      "ANTI JOIN {} AS shown ON {}",
      stored, shown, lake::SameValues(key, "hidden", "shown"));
  return work.Keep("hidden",
                   Format("FROM ({}) QUALIFY row_number() OVER (PARTITION BY {} ORDER BY {}) = 1",
                          unshown, QuoteNames(key), WinnerFirst(work.plan)));
}

/// The rows that lose their key, as (_home, _id). Home is `judged`, `table` or `state`.
Result<std::string> FindLosers(Workspace& work, const std::string& shown,
                               const std::string& hidden) {
  const std::string key = QuoteNames(work.plan.spec.key);
  const std::string compared = QuoteNames(Distinct({work.plan.spec.key, work.plan.order}));
  // Whatever is already stored arrived before any new row.
  const std::string rivals = PODIUM_SQL(
      "SELECT {compared}, _batch_id, _sequence, 'judged' AS _home, _origin FROM {judged} WHERE "
      "{kIsValid} "
      "UNION ALL SELECT {compared}, -1, 0, 'table', _position FROM {shown} "
      "UNION ALL SELECT {compared}, -1, 0, 'state', _position FROM {hidden}",
      compared, work.judged, kIsValid, shown, hidden);
  // Most keys come once. Their hashes show that cheaply, so only the rest are sorted.
  return work.Keep(
      "losers",
      Format("SELECT _home, _origin AS _id FROM ({0}) "
             "WHERE hash({1}) IN (SELECT hash({1}) FROM ({0}) GROUP BY ALL HAVING count(*) > 1) "
             "QUALIFY row_number() OVER (PARTITION BY {1} ORDER BY {2}) > 1",
             rivals, key, WinnerFirst(work.plan)));
}

/// Where the first arrival wins, a duplicate with other values may have been meant as a correction.
/// `lost` is a query of the `_origin` of the judged rows that lose.
Result<void> ReportDifferingDuplicates(Workspace& work, const std::string& lost) {
  const Plan& plan = work.plan;
  if (plan.LatestWins() || plan.spec.row_hash) return {};
  sql::Engine& engine = work.context.engine();
  if (PODIUM_TRY(engine.Integer(PODIUM_SQL("SELECT count(*) FROM ({lost})", lost))) == 0) return {};

  const std::vector<std::string> fields = sql::NamesOf(plan.fields);
  const std::string kept = PODIUM_SQL("SELECT {fields} FROM {judged} WHERE _verdict = {kKept}",
                                      QuoteNames(fields), work.judged, +kKept);
  const std::string dropped =
      PODIUM_TRY(work.Keep("dropped", PODIUM_SQL("{kept} AND _origin IN ({lost})", kept, lost)));
  const std::string staying =
      Format("{} AND _origin NOT IN ({}) UNION ALL SELECT {} FROM {}", kept, lost,
             QuoteNames(fields), PODIUM_TRY(work.FindByKey("(FROM " + dropped + ")")));
  const sql::TextRows found = PODIUM_TRY(engine.Texts(Format(
      "SELECT count(*), min(concat_ws(', ', {})) FROM ({}) AS staying JOIN {} AS dropped ON {} "
      "WHERE NOT ({})",
      QuoteNames(plan.spec.key, "dropped."), staying, dropped,
      lake::SameValues(plan.spec.key, "dropped", "staying"),
      lake::SameValues(fields, "dropped", "staying"))));
  if (const int64_t count = std::stoll(*found[0][0]); count > 0) {
    work.outcome.notes.push_back(
        Format("{} differed from the row that stays, as for key {}; to let corrections win, set "
               "`order_by: _arrival` or name a version column",
               Counted(count, "dropped duplicate"), Abbreviate(*found[0][1], 80)));
  }
  return {};
}

}  // namespace

std::string WinnerFirst(const Plan& plan) {
  if (!plan.LatestWins()) return "_batch_id, _sequence, _origin";
  std::string order;
  for (const std::string& column : plan.order) order += sql::QuoteName(column) + " DESC, ";
  return order + "_batch_id DESC, _sequence DESC, _origin DESC";
}

Result<Resolution> Deduplicate(Workspace& work) {
  const Plan& plan = work.plan;
  const std::vector<std::string>& key = plan.spec.key;
  Resolution resolution{
      .fresh = Format("(SELECT {} FROM {} WHERE _verdict = {})",
                      QuoteNames(sql::NamesOf(plan.fields)), work.judged, +kKept),
      .removed = "(SELECT NULL::BIGINT AS _position WHERE false)",
      .standing = PODIUM_SQL("(FROM {judged} WHERE _verdict IN ({kExpired}, {kKept}))", work.judged,
                             +kExpired, +kKept)};
  if (key.empty()) return resolution;

  std::vector<std::string> needed = Distinct({key, plan.order, {lake::kPosition}});
  if (plan.spec.identity && plan.LatestWins()) {
    needed = Distinct({needed, {plan.spec.identity->anonymous, kSentUser}});
  }
  const std::string new_keys =
      PODIUM_SQL("(FROM {judged} WHERE {kIsValid})", work.judged, kIsValid);
  const std::string shown =
      PODIUM_TRY(work.Keep("shown", Format("SELECT {} FROM {}", QuoteNames(needed),
                                           PODIUM_TRY(work.FindByKey(new_keys)))));
  const std::string hidden = PODIUM_TRY(FindHidden(work, new_keys, shown));
  const std::string losers = PODIUM_TRY(FindLosers(work, shown, hidden));
  const auto lost_in = [&](std::string_view home) {
    return PODIUM_SQL("SELECT _id FROM {losers} WHERE _home = '{home}'", losers, home);
  };
  PODIUM_TRY(ReportDifferingDuplicates(work, lost_in("judged")));

  // Where rows replace each other, one that loses is a version too.
  const bool has_versions = work.kinds.HasVersions();
  if (has_versions && plan.LatestWins()) PODIUM_TRY(LogVersions(work));
  work.outcome.rows.duplicate = PODIUM_TRY(work.context.engine().Integer(
      Format("DELETE FROM {} WHERE _origin IN ({})", work.judged, lost_in("judged"))));
  if (has_versions && !plan.LatestWins()) PODIUM_TRY(LogVersions(work));

  if (plan.LatestWins()) {
    resolution.removed = Format("(FROM {} WHERE _position IN ({}))", shown, lost_in("table"));
  }
  if (!plan.spec.deleted_when) return resolution;
  const std::string deletes =
      PODIUM_SQL("FROM {judged} WHERE _verdict = {kDelete}", work.judged, +kDelete);
  work.outcome.rows.delete_records =
      PODIUM_TRY(work.context.engine().Integer("SELECT count(*) " + deletes));
  if (has_versions) return resolution;
  PODIUM_TRY(work.state.writer->Delete(
      Format("SELECT _position FROM {} WHERE _kind = 'delete' AND _position IN ({})", hidden,
             lost_in("state"))));
  PODIUM_TRY(Workspace::Append(
      work.state, Format("SELECT {}, 'delete' AS _kind, _batch_id, _sequence, _received_at {}",
                         QuoteNames(Distinct({key, plan.order})), deletes)));
  return resolution;
}

}  // namespace podium::silver
