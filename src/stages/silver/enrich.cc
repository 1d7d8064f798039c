#include "stages/silver/enrich.h"

#include <ranges>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/identity/person.h"
#include "tables/state/record_index.h"

namespace podium::silver {
namespace {

using sql::QuoteName;

/// Keeps the distinct keys of `rows`, under the other table's names and types.
Result<sql::Relation> TranslateKeys(Workspace& work, const sql::Relation& rows,
                                    const std::vector<sql::Column>& from,
                                    const std::vector<sql::Column>& to) {
  const std::string outputs = JoinEach(std::views::zip(from, to), ", ", [](const auto& pair) {
    const auto& [given, wanted] = pair;
    return TryCast(QuoteName(given.name), wanted.type) + " AS " + QuoteName(wanted.name);
  });
  return work.Keep("keys", PODIUM_SQL("SELECT DISTINCT {outputs} FROM {rows}", outputs, rows));
}

/// The rows of the other table that `rows` may copy from. A rebuild reads them all.
Result<sql::Relation> RowsToCopy(Workspace& work, const Enrichment& enrichment,
                                 const sql::Relation& rows) {
  const lake::TablePtr theirs = PODIUM_TRY(work.context.lake.Get(enrichment.spec.from));
  if (work.table->base() == nullptr) return theirs->Scan();
  return lake::RecordIndex(work.context.index_folder, *theirs, sql::NamesOf(enrichment.their_key))
      .Lookup(PODIUM_TRY(TranslateKeys(work, rows, enrichment.our_key, enrichment.their_key)));
}

/// Queries for the earlier rows, with positions, whose key has changed in a table that they copy.
Result<std::vector<std::string>> RowsToEnrichAgain(Workspace& work, const Backlog& backlog) {
  if (backlog.enriches_all_again) {
    return std::vector{PODIUM_TRY(work.table->base()->Scan(lake::Positions::kInclude)).SelectAll()};
  }
  std::vector<std::string> queries;
  for (const auto& [each, changes] : std::views::zip(work.plan.enrichments, backlog.changes)) {
    if (!changes) continue;
    const sql::Relation keys =
        PODIUM_TRY(TranslateKeys(work, changes->touched, each.their_key, each.our_key));
    queries.push_back(
        PODIUM_TRY(work.Find(*work.table, sql::NamesOf(each.our_key), keys)).SelectAll());
  }
  return queries;
}

Result<sql::Relation> WithCopies(Workspace& work, const Enrichment& enrichment,
                                 const sql::Relation& rows) {
  step::Spans spans = enrichment.SpansOf(PODIUM_TRY(RowsToCopy(work, enrichment, rows)));
  spans.rows = PODIUM_TRY(work.Keep("spans", spans.rows));
  PODIUM_TRY(spans.ChooseJoin(work.engine));

  const std::string time = enrichment.has_history
                               ? PODIUM_SQL("epoch_us(row_.{time})", QuoteName(work.plan.spec.time))
                               : "0::BIGINT";
  std::vector<std::string> key = sql::NamesOf(enrichment.our_key);
  for (std::string& name : key) name = "row_." + QuoteName(name);
  std::string outputs = "row_.*";
  for (const auto& [number, copy] : std::views::enumerate(enrichment.spec.columns)) {
    outputs += ", " + spans.Value(Format("_value{}", number), time) + " AS " + QuoteName(copy.as);
  }
  const std::string join = spans.LeftJoin(key, time);
  return PODIUM_RELATION("SELECT {outputs} FROM {rows} AS row_ {join}", outputs, rows, join);
}

}  // namespace

Result<void> Enrich(Workspace& work, const Backlog& backlog, const sql::Relation& removed,
                    Derivation& derivation) {
  const Plan& plan = work.plan;
  auto& [rows, revisited] = derivation;
  if (const auto reached = PODIUM_TRY(RowsToEnrichAgain(work, backlog)); !reached.empty()) {
    std::string taken = "SELECT _position " + removed.SelectAll();
    for (const std::string& query : revisited) taken += " UNION ALL SELECT _position " + query;
    const sql::Relation affected = PODIUM_TRY(
        work.Keep("affected", PODIUM_SQL("FROM ({reached}) WHERE _position NOT IN ({taken})",
                                         Join(reached, " UNION "), taken)));
    std::vector<std::string> own = sql::NamesOf(plan.base_columns);
    if (plan.spec.identity) own.insert(own.end(), {identity::kPerson, identity::kSentUser});
    rows = PODIUM_RELATION("{rows} UNION ALL BY NAME SELECT {own}, _position FROM {affected}", rows,
                           sql::QuoteNames(own), affected);
    revisited.push_back(affected.SelectAll());
  }
  for (const Enrichment& each : plan.enrichments) rows = PODIUM_TRY(WithCopies(work, each, rows));
  return {};
}

}  // namespace podium::silver
