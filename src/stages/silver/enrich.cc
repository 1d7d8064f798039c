#include "stages/silver/enrich.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/identity/person.h"
#include "tables/state/record_index.h"

namespace podium::silver {
namespace {

using sql::QuoteName;

/// The keys of `rows`, under the other table's names and types.
sql::Relation TranslateKeys(const sql::Relation& rows, const std::vector<sql::Column>& from,
                            const std::vector<sql::Column>& to) {
  const std::string outputs = JoinEach(std::views::zip(from, to), ", ", [](const auto& pair) {
    const auto& [given, wanted] = pair;
    return TryCast(QuoteName(given.name), wanted.type) + " AS " + QuoteName(wanted.name);
  });
  return PODIUM_RELATION("SELECT {outputs} FROM {rows}", outputs, rows);
}

/// The spans that the derivation's rows may copy from. A rebuild reads all of the other table.
Result<step::Spans> SpansToCopy(Workspace& work, const Enrichment& enrichment,
                                const Derivation& derivation) {
  const lake::TablePtr theirs = PODIUM_TRY(work.context.lake.Get(enrichment.spec.from));
  if (work.table->base() == nullptr)
    return work.KeepSpans(enrichment.SpansOf(PODIUM_TRY(theirs->Scan())));

  const bool is_derived = std::ranges::any_of(enrichment.our_key, [&](const sql::Column& column) {
    return std::ranges::contains(work.plan.derived, column.name);
  });
  const sql::Relation keys = TranslateKeys(is_derived ? derivation.rows : derivation.sent,
                                           enrichment.our_key, enrichment.their_key);
  const lake::RecordIndex index(work.context.index_folder, *theirs,
                                sql::NamesOf(enrichment.their_key));
  if (!PODIUM_TRY(index.IsUsed()))
    return work.KeepSpans(enrichment.SpansOf(PODIUM_TRY(index.Lookup(keys))));

  // A row of another key that has the same hash does no harm.
  const lake::Slices candidates = PODIUM_TRY(index.Candidates(keys));
  step::Spans spans = enrichment.SpansOf(PODIUM_TRY(theirs->Scan(candidates)));
  if (lake::CountRows(candidates) < step::Spans::kMostToTry) return spans;
  return work.KeepSpans(std::move(spans));
}

/// The other table's keys for which a copied value has changed, at any time. A new version that
/// differs only in other columns starts where the one before it now ends, so the two cancel out.
sql::Relation KeysWithOtherValues(const Enrichment& enrichment, const lake::Changes& changes) {
  const std::vector<std::string> key_columns = sql::NamesOf(enrichment.their_key);
  std::vector<std::string> compared = key_columns;
  for (const auto& copy : enrichment.spec.columns) compared = Distinct({compared, {copy.column}});
  const std::string key = sql::QuoteNames(key_columns);
  const std::string columns = sql::QuoteNames(compared);
  const std::string period = !enrichment.has_history
                                 ? "0 AS _opens, 1 AS _closes"
                                 : PODIUM_SQL(
                                       "epoch_us(effective_from) AS _opens, "
                                       "coalesce(epoch_us(effective_to), {kEndOfTime}) AS _closes",
                                       step::kEndOfTime);
  const auto weighted = [&](const sql::Relation& side, int weight) {
    return PODIUM_SQL("SELECT {columns}, {period}, {weight} AS _weight FROM {side}", columns,
                      period, weight, side);
  };
  std::string rows = weighted(changes.gross_added, 1);
  if (!changes.gross_removed.empty()) rows += " UNION ALL " + weighted(changes.gross_removed, -1);
  // A version of no length still gives the value before it, if it is the first.
  return PODIUM_RELATION(R"(
      SELECT DISTINCT {key}
      FROM (SELECT *, if(_side = 1, _opens, _closes) AS _boundary
            FROM ({rows}) CROSS JOIN (SELECT 1 AS _side UNION ALL SELECT -1))
      GROUP BY {columns}, _boundary
      HAVING sum(_weight * _side) <> 0 OR NOT bool_and(coalesce(_opens < _closes, false)))",
                         key, rows, columns);
}

/// Queries for the earlier rows, with positions, that may now copy other values.
Result<std::vector<std::string>> RowsToEnrichAgain(Workspace& work, const Backlog& backlog) {
  if (backlog.enriches_all_again) {
    return std::vector{PODIUM_TRY(work.table->base()->Scan(lake::Positions::kInclude)).SelectAll()};
  }
  std::vector<std::string> queries;
  for (const auto& [each, changes] : std::views::zip(work.plan.enrichments, backlog.changes)) {
    if (!changes) continue;
    const sql::Relation keys = PODIUM_TRY(work.Keep(
        "keys", TranslateKeys(KeysWithOtherValues(each, *changes), each.their_key, each.our_key)));
    const sql::Relation found =
        PODIUM_TRY(work.Find(*work.table, sql::NamesOf(each.our_key), keys));
    if (!work.IsEmpty(found)) queries.push_back(found.SelectAll());
  }
  return queries;
}

Result<sql::Relation> WithCopies(Workspace& work, const Enrichment& enrichment,
                                 const Derivation& derivation) {
  const step::Spans spans = PODIUM_TRY(SpansToCopy(work, enrichment, derivation));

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
  return PODIUM_RELATION("SELECT {outputs} FROM {rows} AS row_ {join}", outputs, derivation.rows,
                         join);
}

}  // namespace

Result<void> Enrich(Workspace& work, const Backlog& backlog, const sql::Relation& removed,
                    Derivation& derivation) {
  const Plan& plan = work.plan;
  auto& [rows, sent, revisited] = derivation;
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
    const std::string as_sent = AsSent(plan);
    sent = PODIUM_RELATION("{sent} UNION ALL SELECT {as_sent} FROM {affected}", sent, as_sent,
                           affected);
    revisited.push_back(affected.SelectAll());
  }
  for (const Enrichment& each : plan.enrichments)
    rows = PODIUM_TRY(WithCopies(work, each, derivation));
  return {};
}

}  // namespace podium::silver
