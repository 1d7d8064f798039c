#include "stages/silver/enrich.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/silver/spans.h"
#include "tables/state/record_index.h"

namespace podium::silver {
namespace {

using sql::Column;
using sql::QuoteName;

std::vector<Column> OurKey(const Plan& plan, const Enrichment& enrichment) {
  std::vector<Column> key;
  key.reserve(enrichment.spec.key.size());
  for (const std::string& name : enrichment.spec.key)
    key.push_back(*sql::FindColumn(plan.columns, name));
  return key;
}

/// The keys of `rows`, under the other table's names and types.
std::string Translate(const std::string& rows, const std::vector<Column>& from,
                      const std::vector<Column>& to) {
  std::vector<std::string> outputs;
  outputs.reserve(from.size());
  for (size_t i = 0; i < from.size(); ++i) {
    outputs.push_back(Format("TRY_CAST({} AS {}) AS {}", QuoteName(from[i].name),
                             to[i].type.ToSql(), QuoteName(to[i].name)));
  }
  return PODIUM_SQL("(SELECT DISTINCT {outputs} FROM {rows})", Join(outputs, ", "), rows);
}

}  // namespace

std::string SpansOf(const Enrichment& enrichment, const std::string& their_rows) {
  std::vector<std::string> key;
  std::vector<std::string> values;
  std::vector<std::string> outputs;
  for (const Column& column : enrichment.their_key) {
    key.push_back(Format("_key{}", key.size()));
    outputs.push_back(PODIUM_SQL("{name} AS {back}", QuoteName(column.name), key.back()));
  }
  for (const auto& copy : enrichment.spec.columns) {
    values.push_back(Format("_value{}", values.size()));
    outputs.push_back(PODIUM_SQL("{column} AS {back}", QuoteName(copy.column), values.back()));
  }
  if (!enrichment.has_history) {
    // A model's key can repeat after `run --accept`, and that must not double rows here.
    return PODIUM_SQL(
        "SELECT DISTINCT ON ({key}) *, {kBeginningOfTime} AS _from, {kEndOfTime} AS _until FROM "
        "(SELECT {outputs} FROM {their_rows}) ORDER "
        "BY {key}, {values}",
        Join(key, ", "), kBeginningOfTime, kEndOfTime, Join(outputs, ", "), their_rows,
        Join(values, ", "));
  }
  // The first version reaches back for ever.
  return PODIUM_SQL(
      "FROM (SELECT {key}, {values}, if(row_number() OVER later = 1, {kBeginningOfTime}, _opens) "
      "AS _from, "
      "_closes AS _until FROM "
      "(SELECT {outputs}, epoch_us(effective_from) AS _opens, coalesce(epoch_us(effective_to), "
      "{kEndOfTime}) AS "
      "_closes FROM {their_rows}) "
      "WINDOW later AS (PARTITION BY {key} ORDER BY _opens, _closes, {values})) WHERE _from < "
      "_until",
      Join(key, ", "), Join(values, ", "), kBeginningOfTime, Join(outputs, ", "), kEndOfTime,
      their_rows);
}

Result<std::string> RowsAffectedBy(Workspace& work, const Enrichment& enrichment,
                                   const lake::Changes& changes) {
  const std::vector<Column> our_key = OurKey(work.plan, enrichment);
  const std::string keys = PODIUM_TRY(
      work.Keep("changed_keys", Translate(changes.touched, enrichment.their_key, our_key)));
  return work.Find(work.table, sql::NamesOf(our_key), keys);
}

Result<std::string> Enrich(Workspace& work, const Enrichment& enrichment, const std::string& rows) {
  const lake::TablePtr theirs = PODIUM_TRY(work.context.lake.Find(enrichment.spec.from));
  const std::vector<Column> our_key = OurKey(work.plan, enrichment);
  std::string their_rows;
  if (work.table.writer->base() == nullptr) {
    their_rows = PODIUM_TRY(theirs->Scan());
  } else {
    const std::string keys =
        PODIUM_TRY(work.Keep("wanted_keys", Translate(rows, our_key, enrichment.their_key)));
    their_rows = PODIUM_TRY(
        lake::RecordIndex(work.context.index_folder, *theirs, sql::NamesOf(enrichment.their_key))
            .Lookup(keys));
  }
  const Spans spans =
      PODIUM_TRY(Spans::Keep(work, SpansOf(enrichment, their_rows), our_key.size()));

  const std::string time = enrichment.has_history
                               ? Format("epoch_us(row_.{})", QuoteName(work.plan.spec.time))
                               : "0::BIGINT";
  std::vector<std::string> key;
  key.reserve(our_key.size());
  for (const Column& column : our_key) key.push_back("row_." + QuoteName(column.name));
  std::string outputs = "row_.*";
  for (size_t i = 0; i < enrichment.spec.columns.size(); ++i) {
    outputs += Format(", {} AS {}", spans.Value(Format("_value{}", i), time),
                      QuoteName(enrichment.spec.columns[i].as));
  }
  return Format("(SELECT {} FROM {})", outputs, spans.JoinTo(rows, key, time));
}

}  // namespace podium::silver
