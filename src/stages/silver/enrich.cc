#include "stages/silver/enrich.h"

#include <ranges>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "tables/state/record_index.h"

namespace podium::silver {
namespace {

using sql::QuoteName;

/// Keeps the distinct keys of `rows`, under the other table's names and types.
Result<sql::Relation> TranslateKeys(Workspace& work, const sql::Relation& rows,
                                    const std::vector<sql::Column>& from,
                                    const std::vector<sql::Column>& to) {
  std::vector<std::string> outputs;
  for (const auto& [given, wanted] : std::views::zip(from, to)) {
    outputs.push_back(TryCast(QuoteName(given.name), wanted.type) + " AS " +
                      QuoteName(wanted.name));
  }
  return work.Keep("keys",
                   PODIUM_SQL("SELECT DISTINCT {outputs} FROM {rows}", Join(outputs, ", "), rows));
}

/// The rows of the other table that `rows` may copy from. A rebuild reads them all.
Result<sql::Relation> RowsToCopy(Workspace& work, const Enrichment& enrichment,
                                 const sql::Relation& rows) {
  const lake::TablePtr theirs = PODIUM_TRY(work.context.lake.Get(enrichment.spec.from));
  if (work.table->base() == nullptr) return theirs->Scan();
  return lake::RecordIndex(work.context.index_folder, *theirs, sql::NamesOf(enrichment.their_key))
      .Lookup(PODIUM_TRY(TranslateKeys(work, rows, enrichment.our_key, enrichment.their_key)));
}

}  // namespace

Result<sql::Relation> RowsAffectedBy(Workspace& work, const Enrichment& enrichment,
                                     const lake::Changes& changes) {
  const sql::Relation keys =
      PODIUM_TRY(TranslateKeys(work, changes.touched, enrichment.their_key, enrichment.our_key));
  return work.Find(*work.table, sql::NamesOf(enrichment.our_key), keys);
}

Result<sql::Relation> Enrich(Workspace& work, const Enrichment& enrichment,
                             const sql::Relation& rows) {
  step::Spans spans = enrichment.SpansOf(PODIUM_TRY(RowsToCopy(work, enrichment, rows)));
  spans.rows = PODIUM_TRY(work.Keep("spans", spans.rows.SelectAll()));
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

}  // namespace podium::silver
