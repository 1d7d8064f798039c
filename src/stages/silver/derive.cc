#include "stages/silver/derive.h"

#include <optional>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/silver/enrich.h"
#include "stages/silver/identity.h"
#include "tables/lake/write/removed_rows.h"
#include "tables/state/record_index.h"

namespace podium::silver {
namespace {

/// The earlier rows that changed catalogue rows reach, less those in `taken`.
Result<std::optional<std::string>> RowsToEnrichAgain(Workspace& work, const Backlog& backlog,
                                                     const std::string& taken) {
  std::vector<std::string> affected;
  if (backlog.enriches_all_again) {
    affected.push_back(PODIUM_TRY(work.table.writer->base()->Scan(lake::Positions::kInclude)));
  }
  for (size_t i = 0; i < backlog.changes.size(); ++i) {
    if (backlog.enriches_all_again || !backlog.changes[i]) continue;
    affected.push_back(
        PODIUM_TRY(RowsAffectedBy(work, work.plan.enrichments[i], *backlog.changes[i])));
  }
  if (affected.empty()) return std::nullopt;
  return PODIUM_TRY(
      work.Keep("affected", PODIUM_SQL("FROM ({affected}) WHERE _position NOT IN ({taken})",
                                       Join(affected, " UNION "), taken)));
}

/// The rows to write, with `_position` set on those that are already stored.
struct Derivation {
  std::string rows;
  std::vector<std::string> revisited;  ///< Relations of those rows as they are stored.
};

Result<Derivation> Derive(Workspace& work, const Backlog& backlog, const Resolution& resolution) {
  const Plan& plan = work.plan;
  Derivation derivation{
      PODIUM_SQL("(SELECT *, NULL::BIGINT AS _position FROM {fresh})", resolution.fresh)};
  std::string& rows = derivation.rows;
  std::string taken = "SELECT _position FROM " + resolution.removed;
  std::vector<std::string> before_enrichment = sql::NamesOf(plan.base_columns);
  if (plan.spec.identity) {
    const Stitching stitching = PODIUM_TRY(UpdateLinks(work, resolution));
    rows = Stitch(plan, stitching.owners,
                  Format("({} UNION ALL SELECT {}, _position FROM {})", rows, AsSent(plan),
                         stitching.revisited));
    derivation.revisited.push_back(stitching.revisited);
    taken += " UNION ALL SELECT _position FROM " + stitching.revisited;
    before_enrichment.insert(before_enrichment.end(), {"person_id", kSentUser});
  }
  if (const auto affected = PODIUM_TRY(RowsToEnrichAgain(work, backlog, taken))) {
    rows = PODIUM_SQL(
        "({rows} UNION ALL BY NAME SELECT {before_enrichment}, _position FROM {affected})", rows,
        sql::QuoteNames(before_enrichment), *affected);
    derivation.revisited.push_back("(FROM " + *affected + ")");
  }
  for (const Enrichment& enrichment : plan.enrichments)
    rows = PODIUM_TRY(Enrich(work, enrichment, rows));
  return derivation;
}

}  // namespace

Result<void> WriteRows(Workspace& work, const Backlog& backlog, const Resolution& resolution) {
  auto [rows, revisited] = PODIUM_TRY(Derive(work, backlog, resolution));
  lake::TableWriter& table = *work.table.writer;
  std::string gone = "SELECT _position FROM " + resolution.removed;
  const std::string earlier = Join(revisited, " UNION ALL ");
  const bool revisits = table.base() != nullptr && !revisited.empty();
  if (revisits) {
    rows = PODIUM_TRY(work.Keep(
        "changed", Format("FROM {} AS later ANTI JOIN ({}) AS earlier ON later._position "
                          "= earlier._position AND {}",
                          rows, earlier, lake::SameValues(work.plan.derived, "later", "earlier"))));
    gone += PODIUM_SQL(" UNION ALL SELECT _position FROM {rows} WHERE _position IS NOT NULL", rows);
  }
  work.context.meter.Phase(0.6, 0.95);
  work.outcome.rows.written = PODIUM_TRY(table.Append("FROM " + rows));
  work.context.meter.Phase(0.95, 0.95);
  work.outcome.rows.deleted = PODIUM_TRY(table.Delete(gone));
  if (!revisits || work.outcome.rows.deleted == 0) return {};
  return lake::RememberRemoved(
      table, PODIUM_SQL("(FROM ({earlier}) WHERE _position IN (SELECT _position FROM {rows}))",
                        earlier, rows));
}

}  // namespace podium::silver
