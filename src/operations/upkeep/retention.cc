#include "operations/upkeep/retention.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "operations/upkeep/ordering.h"
#include "project/retained_column.h"
#include "stages/bronze/row_ledger.h"
#include "stages/bronze/table.h"
#include "stages/silver/backlog.h"
#include "stages/step/publish.h"
#include "stages/step/retention.h"
#include "tables/lake/rollback.h"
#include "tables/lake/row_properties.h"

namespace podium::upkeep {
namespace {

using lake::kRetainedForProperty;
using lake::kRetainedFromProperty;
using step::MayHaveTimeBefore;

/// The last batch that every silver table made from the source has taken in.
Result<int64_t> LastBatchRead(const step::Context& context, const lake::Table& source) {
  const bronze::Head head = PODIUM_TRY(bronze::ReadHead(source));
  int64_t last = head.last_batch;
  for (const project::SilverSpec& spec : context.project.silver) {
    if (spec.from != source.name()) continue;
    const lake::TablePtr table = PODIUM_TRY(context.lake.Find(spec.table.name));
    const lake::Progress done =
        table != nullptr ? table->progress().value_or(lake::Progress()) : lake::Progress();
    if (lake::ValueOf(done, "generation") != head.generation) return 0;
    last = std::min(last, iceberg::FindNumber(done, "batch").value_or(0));
  }
  return last;
}

/// A predicate for the records that bronze is done with. When a row leaves an outside table, its
/// delete is made from its record.
Result<std::string> IsSpent(const step::Context& context, const lake::Table& source) {
  std::string is_read = Format("_batch_id <= {}", PODIUM_TRY(LastBatchRead(context, source)));
  const auto& outside = context.project.FindBronze(source.name())->outside_table;
  if (!outside || !outside->deletes) return is_read;
  const lake::TablePtr ledger = PODIUM_TRY(context.lake.Find(bronze::RowLedgerName(source.name())));
  if (ledger == nullptr) return is_read;
  return PODIUM_SQL(
      "{is_read} AND NOT EXISTS (FROM {Scan} WHERE batch = _batch_id AND record = _offset)",
      is_read, PODIUM_TRY(ledger->Scan()));
}

struct OldRows {
  lake::TablePtr table;
  Micros cutoff = 0;
  lake::Slices files;  ///< Those that may have any.
  std::string predicate;
};

/// A bronze row with no event time goes by its arrival.
lake::Slices FilesBefore(const lake::Table& table, lake::Slices files, const iceberg::Field& time,
                         Micros cutoff) {
  const iceberg::Field* arrival =
      table.name().role() == TableRole::kBronze ? table.schema().Find("received_at") : nullptr;
  std::erase_if(files, [&](const lake::Slice& slice) {
    const iceberg::DataFile& file = *slice.file;
    const auto nulls = file.null_counts.find(time.id);
    const bool goes_by_arrival =
        arrival != nullptr && (nulls == file.null_counts.end() || nulls->second > 0);
    return !MayHaveTimeBefore(file, time, cutoff) &&
           !(goes_by_arrival && MayHaveTimeBefore(file, *arrival, cutoff));
  });
  return files;
}

/// A row that could not be read has only its arrival, which says nothing of how new the data is.
/// So arrivals count only in a source where no row has a time.
Result<std::string> ColumnForNewest(sql::Engine& engine, const lake::Table& table,
                                    const std::string& column) {
  if (table.name().role() != TableRole::kBronze) return column;
  const int64_t timed = PODIUM_TRY(engine.Integer(
      PODIUM_SQL("SELECT count(*) FROM (FROM {Scan} WHERE event_time IS NOT NULL LIMIT 1)",
                 PODIUM_TRY(table.Scan()))));
  return timed > 0 ? column : "received_at";
}

Result<OldRows> FindOldRows(const step::Context& context, const lake::TableName& name) {
  const project::TableSettings* settings = FindSettings(context.project, name);
  if (settings == nullptr || !settings->retain) return OldRows();
  OldRows old{.table = PODIUM_TRY(context.lake.Find(name))};
  if (old.table == nullptr || !old.table->progress() || lake::IsHeld(*old.table)) return OldRows();
  const std::vector<sql::Column> columns = old.table->columns();
  const sql::Column* column =
      sql::FindColumn(columns, project::RetainedColumn(context.project, name));
  if (column == nullptr) return OldRows();
  const iceberg::Field& field = *old.table->schema().Find(column->name);

  // Bronze's drop is final, so time alone must not bring it about.
  const bool is_bronze = name.role() == TableRole::kBronze;
  step::Context as_of = context;
  if (is_bronze) {
    as_of.now = std::min(context.now, step::LastChanged(*old.table).value_or(context.now));
  }
  const Micros retain = *settings->retain;
  const lake::Slices& live = PODIUM_TRY(old.table->contents())->live;
  if (FilesBefore(*old.table, live, field, step::Cutoff(as_of.now, retain)).empty()) {
    return OldRows();
  }
  const std::optional<Micros> cutoff = PODIUM_TRY(step::FindCutoff(
      as_of, PODIUM_TRY(old.table->Scan()),
      PODIUM_TRY(ColumnForNewest(context.engine(), *old.table, field.name)), retain));
  if (!cutoff) return OldRows();

  const std::string time = Format(
      "epoch_us({})", is_bronze ? "coalesce(event_time, received_at)" : sql::QuoteName(field.name));
  old.cutoff = *cutoff;
  old.files = FilesBefore(*old.table, live, field, old.cutoff);
  old.predicate = Format("{} < {}", time, old.cutoff);
  if (is_bronze) old.predicate += " AND " + PODIUM_TRY(IsSpent(context, *old.table));
  return old;
}

}  // namespace

Result<int64_t> CountOldRows(const step::Context& context, const lake::TableName& name) {
  const OldRows old = PODIUM_TRY(FindOldRows(context, name));
  if (old.files.empty()) return 0;
  return context.engine().Integer(Format("SELECT count(*) FROM {} WHERE {}",
                                         PODIUM_TRY(old.table->Scan(old.files)), old.predicate));
}

Result<int64_t> DropOldRecords(const step::Context& context, const lake::TableName& source) {
  PODIUM_CHECK(source.role() == TableRole::kBronze);
  const OldRows old = PODIUM_TRY(FindOldRows(context, source));
  if (old.files.empty()) return 0;
  Revision revision(context.lake, old.table,
                    "`retain` dropped rows before " + FormatInstant(old.cutoff));
  const int64_t count = PODIUM_TRY(revision.Remove(old.predicate, old.files));
  if (count == 0) return 0;
  const int64_t ingested = bronze::RowsIngested(*old.table).value_or(count);
  revision.SetProperty(bronze::kRowsIngestedProperty, std::to_string(ingested - count));
  revision.SetProperty(bronze::kRowsExpiredProperty,
                       std::to_string(bronze::RowsExpired(*old.table) + count));
  const int64_t batch = PODIUM_TRY(
      context.engine().Integer(Format("SELECT max(_batch_id) FROM {} WHERE {}",
                                      PODIUM_TRY(old.table->Scan(old.files)), old.predicate)));
  revision.SetProperty(silver::kLastBatchExpiredProperty,
                       std::to_string(std::max(batch, silver::LastBatchExpired(*old.table))));
  PODIUM_TRY(revision.Commit());
  return count;
}

Result<bool> NeedsOldRowsBack(const step::Context& context, const lake::TableName& name) {
  const lake::TablePtr table = PODIUM_TRY(context.lake.Find(name));
  if (table == nullptr) return false;
  const iceberg::Properties& properties = table->metadata().properties;
  const std::optional<Micros> cutoff =
      ParseIsoInstant(lake::ValueOf(properties, kRetainedFromProperty));
  if (!cutoff) return false;
  const std::optional<Micros> retain = FindSettings(context.project, name)->retain;
  if (!retain || *retain > iceberg::FindNumber(properties, kRetainedForProperty).value_or(0)) {
    return true;
  }
  // The clock has gone back, or the newest row was deleted or given an earlier time. A table that
  // cannot be read so has other columns or is damaged, and a rebuild suits both.
  const std::string column = project::RetainedColumn(context.project, name);
  const Result<std::optional<Micros>> now = table->Scan().and_then(
      [&](const std::string& rows) { return step::FindCutoff(context, rows, column, *retain); });
  return !now || !*now || **now < *cutoff;
}

}  // namespace podium::upkeep
