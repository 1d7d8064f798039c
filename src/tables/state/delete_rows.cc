#include "tables/state/delete_rows.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/function.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "tables/state/record_index.h"

namespace podium::lake {
namespace {

RecordIndex WholeRowIndex(const std::string& root, const Table& table) {
  return {root, table, sql::NamesOf(table.columns())};
}

bool HasFloats(const sql::Type& type) {
  return type.kind == sql::Kind::kFloat || type.kind == sql::Kind::kDouble ||
         std::ranges::any_of(type.children, HasFloats, &sql::Column::type);
}

/// One value that is equal only for identical rows. A float's text tells the two zeros apart.
std::string IdentitySql(const Table& table) {
  const std::string parts = JoinEach(table.columns(), ", ", [](const sql::Column& column) {
    const std::string name = sql::QuoteName(column.name);
    const std::string text =
        PODIUM_SQL(", replace({name}::VARCHAR, '-nan', 'nan'), 'ASC NULLS LAST'", name);
    return name + ", 'ASC NULLS LAST'" + (HasFloats(column.type) ? text : "");
  });
  return "create_sort_key(" + parts + ")";
}

/// The query for the position of one of `candidates` for each of `rows` that is among them.
Result<std::string> PairedPositions(const Table& table, const Slices& candidates,
                                    const sql::Relation& rows) {
  const sql::Relation stored = PODIUM_TRY(table.Scan(candidates, Positions::kInclude));
  const std::string identity = IdentitySql(table);
  return PODIUM_SQL(R"(
      SELECT _position
      FROM (SELECT _position, {identity} AS _podium_row FROM {stored})
      JOIN (SELECT {identity} AS _podium_row, count(*) AS _podium_copies FROM {rows} GROUP BY 1)
        USING (_podium_row)
      QUALIFY row_number() OVER (PARTITION BY _podium_row ORDER BY _position DESC) <= _podium_copies)",
                    identity, stored, rows);
}

Result<sql::Relation> PositionsOf(sql::Engine& engine, const std::vector<HashedRow>& rows) {
  return sql::DefineRows(engine, {{kPosition, {sql::Kind::kBigInt}}},
                         [&rows, next = size_t{0}](std::span<sql::VectorWriter> columns) mutable {
                           const size_t count = std::min(sql::kBatchRows, rows.size() - next);
                           for (size_t row = 0; row < count; ++row) {
                             columns[0].SetInteger(row, rows[next++].position);
                           }
                           return count;
                         });
}

}  // namespace

Result<int64_t> DeleteRows(const std::string& index_root, TableWriter& writer,
                           const sql::Relation& rows) {
  if (writer.base() == nullptr) return 0;
  const Table& table = *writer.base();
  const RecordIndex index = WholeRowIndex(index_root, table);
  if (!PODIUM_TRY(index.IsUsed())) {
    const Slices& live = PODIUM_TRY(table.contents())->live;
    return writer.Delete(PODIUM_TRY(PairedPositions(table, live, rows)));
  }

  const std::vector<uint64_t> wanted = PODIUM_TRY(index.SortedHashes(rows));
  std::vector<uint64_t> distinct;
  std::ranges::unique_copy(wanted, std::back_inserter(distinct));
  std::vector<HashedRow> found = PODIUM_TRY(index.FindPositions(distinct));
  std::ranges::sort(found, {}, &HashedRow::hash);

  std::vector<HashedRow> certain;
  std::vector<HashedRow> doubtful;
  for (auto first = found.begin(); first != found.end();) {
    const auto last =
        std::ranges::upper_bound(first, found.end(), first->hash, {}, &HashedRow::hash);
    const bool are_all_wanted =
        std::ssize(std::ranges::equal_range(wanted, first->hash)) == last - first;
    std::vector<HashedRow>& into = are_all_wanted ? certain : doubtful;
    into.insert(into.end(), first, last);
    first = last;
  }

  int64_t deleted = 0;
  if (!certain.empty()) {
    const sql::Relation positions = PODIUM_TRY(PositionsOf(table.services().engine, certain));
    deleted += PODIUM_TRY(writer.Delete(positions.SelectAll()));
  }
  if (!doubtful.empty()) {
    const Slices candidates = PODIUM_TRY(SlicesAt(table, doubtful));
    deleted += PODIUM_TRY(writer.Delete(PODIUM_TRY(PairedPositions(table, candidates, rows))));
  }
  return deleted;
}

Result<void> IndexWholeRows(const std::string& index_root, const Table& table) {
  return WholeRowIndex(index_root, table).Update();
}

}  // namespace podium::lake
