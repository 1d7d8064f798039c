#include "stages/silver/history.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/silver/judge/judge.h"
#include "stages/silver/keys/versions.h"
#include "tables/state/record_index.h"

namespace podium::silver {
namespace {

using sql::QuoteName;
using sql::QuoteNames;

Result<void> ReportConflicts(Workspace& work, const std::string& log) {
  if (work.plan.ordered_by_arrival) return {};
  const sql::TextRows found = PODIUM_TRY(work.context.engine().Texts(Format(
      "SELECT count(*), min(_key) FROM (SELECT concat_ws(', ', {0}) AS _key FROM {1} GROUP BY {2} "
      "HAVING bool_or(_is_new) AND min(hash({3})) <> max(hash({3})))",
      QuoteNames(work.plan.spec.key), log, VersionPlace(work.plan), VersionContent(work.plan))));
  if (const int64_t count = std::stoll(*found[0][0]); count > 0) {
    work.outcome.notes.push_back(Format(
        "{}: rows with the same key and `order_by` differ, as for key {}; the later arrival wins",
        Counted(count, "conflict"), Abbreviate(*found[0][1], 80)));
  }
  return {};
}

}  // namespace

std::string VersionContent(const Plan& plan) {
  const std::vector<std::string> placing = Distinct({plan.spec.key, plan.order, {plan.spec.time}});
  std::string members = "true";
  for (const sql::Column& column : plan.fields) {
    if (!std::ranges::contains(placing, column.name)) members += ", " + QuoteName(column.name);
  }
  return PODIUM_SQL("CASE WHEN _kind = 'version' THEN row({members}) END", members);
}

std::string VersionPlace(const Plan& plan) {
  return QuoteNames(Distinct({plan.spec.key, plan.order})) +
         (plan.ordered_by_arrival ? ", _batch_id, _sequence" : "");
}

std::string EffectiveFrom(const Plan& plan) {
  std::string choices;
  for (const std::string& name : Distinct({{plan.spec.time}, plan.order})) {
    const sql::Column* column = sql::FindColumn(plan.fields, name);
    if (column != nullptr &&
        (column->type.kind == sql::Kind::kTimestampTz || column->type.kind == sql::Kind::kDate)) {
      choices += QuoteName(name) + "::TIMESTAMPTZ, ";
    }
  }
  // A resent row must not move its version to the time of the resend.
  return Format("coalesce({}min(_received_at) OVER (PARTITION BY {}))", choices,
                VersionPlace(plan));
}

std::string TurningPoints(const Plan& plan, const std::string& log) {
  const std::string placed = Format(
      "SELECT *, {} AS effective_from FROM {} "
      "QUALIFY row_number() OVER (PARTITION BY {} ORDER BY _batch_id DESC, _sequence DESC) = 1",
      EffectiveFrom(plan), log, VersionPlace(plan));
  const std::string in_order =
      Format("PARTITION BY {} ORDER BY {}", QuoteNames(plan.spec.key), VersionPlace(plan));
  const std::string turns = Format("FROM ({0}) QUALIFY ({1}) IS DISTINCT FROM lag({1}) OVER ({2})",
                                   placed, VersionContent(plan), in_order);
  // A later version may take effect earlier than the next, and versions must not overlap.
  const std::string ended = PODIUM_SQL(
      "min(effective_from) OVER ({in_order} ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)",
      in_order);
  return PODIUM_SQL(
      "SELECT *, CASE WHEN {ended} < effective_from THEN effective_from ELSE {ended} END AS "
      "effective_to "
      "FROM ({turns})",
      ended, turns);
}

Result<Resolution> ResolveHistory(Workspace& work) {
  const Plan& plan = work.plan;
  const std::string arrived = PODIUM_SQL("(FROM {judged} WHERE {kIsValid})", work.judged, kIsValid);
  const std::string log = PODIUM_TRY(LogVersions(work));
  PODIUM_TRY(ReportConflicts(work, log));

  const std::string turns = PODIUM_TRY(work.Keep("turns", TurningPoints(plan, log)));
  work.outcome.rows.duplicate = PODIUM_TRY(work.context.engine().Integer(
      PODIUM_SQL("SELECT (SELECT count(*) FROM {arrived}) - count(*) FROM {turns} WHERE _is_new",
                 arrived, turns)));

  work.outcome.rows.delete_records = PODIUM_TRY(work.context.engine().Integer(
      PODIUM_SQL("SELECT count(*) FROM {turns} WHERE _is_new AND _kind = 'delete'", turns)));

  // Versions that come out as they are stored stay where they are. Equal ones pair off in turn.
  std::vector<std::string> compared = sql::NamesOf(plan.base_columns);
  const std::string base = QuoteNames(compared);
  const auto numbered = [&](const std::string& rows) {
    return PODIUM_SQL("(SELECT *, row_number() OVER (PARTITION BY {base}) AS _copy FROM ({rows}))",
                      base, rows);
  };
  const std::string versions = numbered(PODIUM_SQL(
      "SELECT *, effective_to IS NULL AS is_current FROM {turns} WHERE _kind = 'version'", turns));
  const std::string stored =
      PODIUM_TRY(work.Keep("stored", "FROM " + numbered(PODIUM_TRY(work.FindByKey(arrived)))));
  compared.emplace_back("_copy");
  const std::string same = lake::SameValues(compared, "later", "earlier");
  Resolution resolution{.standing = PODIUM_SQL("(FROM {turns} WHERE _kind = 'version')", turns)};
  resolution.fresh = PODIUM_TRY(work.Keep(
      "fresh",
      PODIUM_SQL("SELECT {base} FROM {versions} AS later ANTI JOIN {stored} AS earlier ON {same}",
                 base, versions, stored, same)));
  resolution.removed = PODIUM_TRY(work.Keep(
      "removed", PODIUM_SQL("FROM {stored} AS earlier ANTI JOIN {versions} AS later ON {same}",
                            stored, versions, same)));
  return resolution;
}

}  // namespace podium::silver
