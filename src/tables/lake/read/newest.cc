#include "tables/lake/read/newest.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/vector.h"
#include "tables/iceberg/column_range.h"
#include "tables/lake/read/pruning.h"

namespace podium::lake {
namespace {

/// The latest time, up to `until`, that the file may have.
Micros LatestPossible(const iceberg::TableMetadata& table, const iceberg::Field* column,
                      const iceberg::DataFile& file, Micros until) {
  const bool is_date = column != nullptr && column->type.kind == iceberg::Kind::kDate;
  if (column == nullptr || (!is_date && !column->type.IsTimestamp())) return until;
  const std::optional<iceberg::Literal> bound = iceberg::RangeOf(*column, table, file).greatest;
  if (!bound) return until;
  const Int128 time = Int128{std::get<int64_t>(*bound)} * (is_date ? kDay : 1);
  return static_cast<Micros>(std::clamp<Int128>(time, INT64_MIN, until));
}

}  // namespace

Result<void> ReadNewestFirst(const iceberg::TableMetadata& table, const Slices& slices,
                             const std::string& column, Micros until, int64_t rows,
                             const NewestReader& read) {
  const iceberg::Schema& schema = table.CurrentSchema();
  const iceberg::Filter is_early_enough = Between(schema, column, {}, until);
  std::vector<std::pair<Micros, const Slice*>> ranked;
  for (const Slice& slice : slices) {
    if (slice.rows.empty() || !iceberg::MayMatch(is_early_enough, table, *slice.file)) continue;
    ranked.emplace_back(LatestPossible(table, schema.Find(column), *slice.file, until), &slice);
  }
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<Micros, const Slice*>::first);

  Slices files;
  for (auto next = ranked.begin(); next != ranked.end();) {
    // Doubling keeps the files that are read again to as many as are read once.
    const size_t least = (2 * files.size()) + 1;
    for (; next != ranked.end() && (files.size() < least || rows > 0); ++next) {
      rows -= files.emplace_back(*next->second).rows.size();
    }
    if (PODIUM_TRY(read(files, next != ranked.end() ? next->first : INT64_MIN))) break;
  }
  return {};
}

Result<std::vector<Micros>> NewestTimes(Services services, const iceberg::TableMetadata& table,
                                        const Slices& slices, const std::string& column,
                                        Micros until, int64_t count) {
  const std::vector<iceberg::Field>& fields = table.CurrentSchema().fields;
  const auto field = std::ranges::find_if(
      fields, [&](const iceberg::Field& each) { return EqualsIgnoringCase(each.name, column); });
  const std::string& name = field != fields.end() ? field->name : column;
  std::vector<Micros> times;
  const auto read = [&](const Slices& files, Micros unread) -> Result<bool> {
    const sql::Relation rows = PODIUM_TRY(ScanSql(services, table.CurrentSchema(), files));
    const std::string newest = PODIUM_SQL(R"(
        SELECT micros FROM (SELECT epoch_us({name}) AS micros FROM {rows})
        WHERE micros <= {until}
        ORDER BY micros DESC LIMIT {count})",
                                          sql::QuoteName(name), rows, until, count);
    times.clear();
    PODIUM_TRY(services.engine.ForEachBatch(newest, [&](const sql::Batch& batch) {
      for (size_t row = 0; row < batch.rows(); ++row) times.push_back(batch[0].At<Micros>(row));
    }));
    return std::ssize(times) == count && times.back() >= unread;
  };
  PODIUM_TRY(ReadNewestFirst(table, slices, name, until, count, read));
  return times;
}

Result<std::optional<Micros>> NewestTime(const Table& table, const std::string& column,
                                         Micros until) {
  const Slices& live = PODIUM_TRY(table.contents())->live;
  const std::vector<Micros> times =
      PODIUM_TRY(NewestTimes(table.services(), table.metadata(), live, column, until, 1));
  return times.empty() ? std::nullopt : std::optional(times.front());
}

}  // namespace podium::lake
