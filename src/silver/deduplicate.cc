#include "silver/deduplicate.h"

#include "base/text.h"
#include "engine/sql_text.h"
#include "silver/judge.h"

namespace podium::silver {
namespace {

using engine::QuoteNames;

/// The rows that lose their key, as (_home, _id). Home is `judged`, `table` or `state`.
Result<std::string> FindLosers(Workspace& work, const std::string& shown,
                               const std::string& deletes) {
  const std::string key = QuoteNames(work.plan.spec.key);
  const std::string compared = QuoteNames(Distinct({work.plan.spec.key, work.plan.order}));
  // Whatever is already stored arrived before any new row.
  const std::string rivals = Format(
      "SELECT {0}, _batch_id, _sequence, 'judged' AS _home, _origin FROM {1} WHERE {2} "
      "UNION ALL SELECT {0}, -1, 0, 'table', _position FROM {3} "
      "UNION ALL SELECT {0}, -1, 0, 'state', _position FROM {4}",
      compared, work.judged, kIsValid, shown, deletes);
  // Most keys come once. Their hashes show that cheaply, so only the rest are sorted.
  return work.Keep(
      "losers",
      Format("SELECT _home, _origin AS _id FROM ({0}) "
             "WHERE hash({1}) IN (SELECT hash({1}) FROM ({0}) GROUP BY ALL HAVING count(*) > 1) "
             "QUALIFY row_number() OVER (PARTITION BY {1} ORDER BY {2}) > 1",
             rivals, key, WinnerFirst(work.plan)));
}

}  // namespace

std::string WinnerFirst(const Plan& plan) {
  if (!plan.LatestWins()) return "_batch_id, _sequence, _origin";
  std::string order;
  for (const std::string& column : plan.order) order += engine::QuoteName(column) + " DESC, ";
  return order + "_batch_id DESC, _sequence DESC, _origin DESC";
}

Result<Resolution> Deduplicate(Workspace& work) {
  const Plan& plan = work.plan;
  const std::vector<std::string>& key = plan.spec.key;
  Resolution resolution{
      .fresh = Format("(SELECT {} FROM {} WHERE _verdict = {})",
                      QuoteNames(engine::NamesOf(plan.fields)), work.judged, +kKept),
      .removed = "(SELECT NULL::BIGINT AS _position WHERE false)"};
  if (key.empty()) return resolution;

  std::vector<std::string> needed = Distinct({key, plan.order, {lake::kPosition}});
  if (plan.spec.identity && plan.LatestWins()) {
    needed = Distinct({needed, {plan.spec.identity->anonymous, kSentUser}});
  }
  const std::string new_keys = Format("(FROM {} WHERE {})", work.judged, kIsValid);
  const std::string shown =
      PODIUM_TRY(work.Keep("shown", Format("SELECT {} FROM {}", QuoteNames(needed),
                                           PODIUM_TRY(work.FindByKey(new_keys)))));
  const Target no_deletes{.columns = work.state.columns};
  const std::string stored_deletes =
      PODIUM_TRY(work.Find(plan.spec.deleted_when ? work.state : no_deletes, key, new_keys));
  const std::string deletes =
      PODIUM_TRY(work.Keep("deletes", Format("FROM {} WHERE _kind = 'delete'", stored_deletes)));

  const std::string losers = PODIUM_TRY(FindLosers(work, shown, deletes));
  const auto lost_in = [&](std::string_view home) {
    return Format("SELECT _id FROM {} WHERE _home = '{}'", losers, home);
  };
  work.outcome.rows.duplicate = PODIUM_TRY(work.context.engine().Integer(
      Format("DELETE FROM {} WHERE _origin IN ({})", work.judged, lost_in("judged"))));
  if (plan.LatestWins()) {
    resolution.removed = Format("(FROM {} WHERE _position IN ({}))", shown, lost_in("table"));
  }
  if (plan.spec.deleted_when) {
    PODIUM_TRY(work.state.writer->Delete(lost_in("state")));
    work.outcome.rows.delete_records = PODIUM_TRY(Workspace::Append(
        work.state, Format("SELECT {}, 'delete' AS _kind, _batch_id, _sequence, _received_at FROM "
                           "{} WHERE _verdict = {}",
                           QuoteNames(Distinct({key, plan.order})), work.judged, +kDelete)));
  }
  return resolution;
}

}  // namespace podium::silver
