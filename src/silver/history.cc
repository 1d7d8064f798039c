#include "silver/history.h"

#include <algorithm>

#include "base/text.h"
#include "engine/sql_text.h"
#include "lake/record_index.h"
#include "silver/judge.h"
#include "silver/versions.h"

namespace podium::silver {
namespace {

using engine::QuoteName;
using engine::QuoteNames;

Result<void> ReportConflicts(Workspace& work, const std::string& log) {
  if (work.plan.ordered_by_arrival) return {};
  const engine::TextRows found = PODIUM_TRY(work.context.engine().Texts(Format(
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
  for (const engine::Column& column : plan.fields) {
    if (!std::ranges::contains(placing, column.name)) members += ", " + QuoteName(column.name);
  }
  return Format("CASE WHEN _kind = 'version' THEN row({}) END", members);
}

std::string VersionPlace(const Plan& plan) {
  return QuoteNames(Distinct({plan.spec.key, plan.order})) +
         (plan.ordered_by_arrival ? ", _batch_id, _sequence" : "");
}

std::string EffectiveFrom(const Plan& plan) {
  std::string choices;
  for (const std::string& name : Distinct({{plan.spec.time}, plan.order})) {
    const engine::Column* column = engine::FindColumn(plan.fields, name);
    if (column != nullptr && (column->type.kind == engine::Kind::kTimestampTz ||
                              column->type.kind == engine::Kind::kDate)) {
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
  const std::string ended = Format(
      "min(effective_from) OVER ({} ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)", in_order);
  return Format(
      "SELECT *, CASE WHEN {0} < effective_from THEN effective_from ELSE {0} END AS effective_to "
      "FROM ({1})",
      ended, turns);
}

Result<Resolution> ResolveHistory(Workspace& work) {
  const Plan& plan = work.plan;
  const std::string arrived = Format("(FROM {} WHERE {})", work.judged, kIsValid);
  const std::string log = PODIUM_TRY(LogVersions(work));
  PODIUM_TRY(ReportConflicts(work, log));

  const std::string turns = PODIUM_TRY(work.Keep("turns", TurningPoints(plan, log)));
  work.outcome.rows.duplicate = PODIUM_TRY(work.context.engine().Integer(
      Format("SELECT (SELECT count(*) FROM {}) - count(*) FROM {} WHERE _is_new", arrived, turns)));

  work.outcome.rows.delete_records = PODIUM_TRY(work.context.engine().Integer(
      Format("SELECT count(*) FROM {} WHERE _is_new AND _kind = 'delete'", turns)));

  // Versions that come out as they are stored stay where they are. Equal ones pair off in turn.
  std::vector<std::string> compared = engine::NamesOf(plan.base_columns);
  const std::string base = QuoteNames(compared);
  const auto numbered = [&](const std::string& rows) {
    return Format("(SELECT *, row_number() OVER (PARTITION BY {}) AS _copy FROM ({}))", base, rows);
  };
  const std::string versions = numbered(Format(
      "SELECT *, effective_to IS NULL AS is_current FROM {} WHERE _kind = 'version'", turns));
  const std::string stored =
      PODIUM_TRY(work.Keep("stored", "FROM " + numbered(PODIUM_TRY(work.FindByKey(arrived)))));
  compared.emplace_back("_copy");
  const std::string same = lake::SameValues(compared, "later", "earlier");
  Resolution resolution{.standing = Format("(FROM {} WHERE _kind = 'version')", turns)};
  resolution.fresh = PODIUM_TRY(
      work.Keep("fresh", Format("SELECT {} FROM {} AS later ANTI JOIN {} AS earlier ON {}", base,
                                versions, stored, same)));
  resolution.removed = PODIUM_TRY(work.Keep(
      "removed", Format("FROM {} AS earlier ANTI JOIN {} AS later ON {}", stored, versions, same)));
  return resolution;
}

}  // namespace podium::silver
