#include "stages/silver/derive.h"

#include <ranges>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/identity/person.h"
#include "stages/silver/enrich.h"
#include "stages/silver/links.h"
#include "tables/lake/changes.h"

namespace podium::silver {
namespace {

/// Queries for the earlier rows, with positions, that changes of the copied tables reach.
Result<std::vector<std::string>> RowsToEnrichAgain(Workspace& work, const Backlog& backlog) {
  if (backlog.enriches_all_again) {
    return std::vector{PODIUM_TRY(work.table->base()->Scan(lake::Positions::kInclude)).SelectAll()};
  }
  std::vector<std::string> queries;
  for (const auto& [enrichment, changes] :
       std::views::zip(work.plan.enrichments, backlog.changes)) {
    if (changes)
      queries.push_back(PODIUM_TRY(RowsAffectedBy(work, enrichment, *changes)).SelectAll());
  }
  return queries;
}

struct Derivation {
  sql::Relation rows;  ///< The rows to write, with `_position` set on those that are stored.
  std::vector<std::string> revisited;  ///< Queries for those, as they are stored.
};

Result<Derivation> Derive(Workspace& work, const Backlog& backlog, const Resolution& resolution) {
  const Plan& plan = work.plan;
  Derivation derivation;
  auto& [rows, revisited] = derivation;
  rows = PODIUM_RELATION("SELECT *, NULL::BIGINT AS _position FROM {added}", resolution.added);
  std::string taken = PODIUM_SQL("SELECT _position FROM {removed}", resolution.removed);
  std::vector<std::string> before_enrichment = sql::NamesOf(plan.base_columns);
  if (plan.spec.identity) {
    const auto [owners, anonymous] = PODIUM_TRY(UpdateLinks(work, resolution));
    if (!anonymous.empty()) {
      const std::string as_sent = AsSent(plan);
      rows = PODIUM_RELATION("{rows} UNION ALL SELECT {as_sent}, _position FROM {anonymous}", rows,
                             as_sent, anonymous);
      revisited.push_back(anonymous.SelectAll());
      taken += PODIUM_SQL(" UNION ALL SELECT _position FROM {anonymous}", anonymous);
    }
    rows = Stitch(plan, owners, rows);
    before_enrichment.insert(before_enrichment.end(), {identity::kPerson, identity::kSentUser});
  }
  if (const auto reached = PODIUM_TRY(RowsToEnrichAgain(work, backlog)); !reached.empty()) {
    const sql::Relation affected = PODIUM_TRY(
        work.Keep("affected", PODIUM_SQL("FROM ({reached}) WHERE _position NOT IN ({taken})",
                                         Join(reached, " UNION "), taken)));
    rows = PODIUM_RELATION(
        "{rows} UNION ALL BY NAME SELECT {before_enrichment}, _position FROM {affected}", rows,
        sql::QuoteNames(before_enrichment), affected);
    revisited.push_back(affected.SelectAll());
  }
  for (const Enrichment& each : plan.enrichments) rows = PODIUM_TRY(Enrich(work, each, rows));
  return derivation;
}

}  // namespace

Result<void> WriteRows(Workspace& work, const Backlog& backlog, const Resolution& resolution) {
  auto [rows, revisited] = PODIUM_TRY(Derive(work, backlog, resolution));
  std::string positions = PODIUM_SQL("SELECT _position FROM {removed}", resolution.removed);
  sql::Relation rewritten;
  if (!revisited.empty()) {
    const auto stored = sql::Relation::Query(Join(revisited, " UNION ALL "));
    const lake::RowDifference* difference =
        PODIUM_TRY(work.Compare(stored, rows, {lake::kPosition}, work.plan.derived));
    rows = difference->added();
    positions += " UNION ALL " + difference->removed().SelectAll();
    rewritten = PODIUM_RELATION("FROM {stored} WHERE _position IN {removed}", stored,
                                difference->removed());
  }
  work.context.meter.Phase(0.6, 0.95);
  work.outcome.rows.written = PODIUM_TRY(work.table->Append(rows.SelectAll()));
  work.context.meter.Phase(0.95, 0.95);
  work.outcome.rows.deleted = PODIUM_TRY(work.table->Delete(positions));
  if (rewritten.empty() || work.outcome.rows.deleted == 0) return {};
  return lake::RememberRemoved(*work.table, rewritten);
}

}  // namespace podium::silver
