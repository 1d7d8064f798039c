#include "tables/state/keyed_table.h"

#include "io/sql/sql_format.h"
#include "tables/state/record_index.h"

namespace podium::lake {

Result<RowDifference> RowDifference::Of(sql::Engine& engine, const sql::Relation& stored,
                                        const sql::Relation& wanted,
                                        const std::vector<std::string>& key,
                                        const std::vector<std::string>& values) {
  const std::string same_key = SameValues(key, "earlier", "later");
  const std::string same_values = values.empty() ? "true" : SameValues(values, "earlier", "later");
  const std::string pairs = PODIUM_SQL(R"(
      SELECT later.*, earlier._position AS _podium_replaces
      FROM {stored} AS earlier
      FULL JOIN (SELECT *, true AS _podium_wanted FROM {wanted}) AS later ON {same_key}
      WHERE earlier._position IS NULL OR later._podium_wanted IS NULL OR NOT ({same_values}))",
                                       stored, wanted, same_key, same_values);
  return RowDifference(PODIUM_TRY(sql::TempTable::Create(engine, "differences", pairs)));
}

sql::Relation RowDifference::added() const {
  return PODIUM_RELATION("FROM {name} WHERE _podium_wanted", pairs_.name());
}

sql::Relation RowDifference::removed() const {
  return PODIUM_RELATION(
      "SELECT _podium_replaces AS _position FROM {name} WHERE _podium_replaces IS NOT NULL",
      pairs_.name());
}

Result<sql::Relation> KeyedTable::Get(const std::string& index_root,
                                      const sql::Relation& keys) const {
  if (const Table* base = writer_.base()) return RecordIndex(index_root, *base, key_).Lookup(keys);
  std::vector<sql::Column> columns = writer_.columns();
  columns.push_back({kPosition, {sql::Kind::kBigInt}});
  return sql::EmptyRelation(columns);
}

Result<KeyedTable::Counts> KeyedTable::Upsert(const sql::Relation& stored,
                                              const sql::Relation& rows,
                                              const std::vector<std::string>& values) {
  Counts counts;
  if (writer_.base() == nullptr) {
    counts.written = PODIUM_TRY(writer_.Append(rows.SelectAll()));
    return counts;
  }
  const RowDifference difference =
      PODIUM_TRY(RowDifference::Of(writer_.services().engine, stored, rows, key_, values));
  if (difference.empty()) return counts;
  counts.deleted = PODIUM_TRY(Delete(difference.removed()));
  counts.written = PODIUM_TRY(writer_.Append(difference.added().SelectAll()));
  return counts;
}

Result<int64_t> KeyedTable::Delete(const sql::Relation& stored) {
  return writer_.Delete(PODIUM_SQL("SELECT _position FROM {stored}", stored));
}

}  // namespace podium::lake
