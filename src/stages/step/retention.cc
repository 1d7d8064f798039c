#include "stages/step/retention.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "project/retained_column.h"
#include "stages/step/trusted_clock.h"
#include "tables/iceberg/bounds.h"
#include "tables/lake/row_properties.h"

namespace podium::step {
namespace {

using lake::kRetainedForProperty;
using lake::kRetainedFromProperty;

/// The newest time is a stray if fewer rows lie within an hour of it, and the row before those is
/// further back than this or than `retain`.
constexpr int64_t kRowsOfNoStray = 10;
constexpr Micros kLongestUsualGap = 7 * kDay;

/// Rows go a day or an hour at a time, so that most runs delete none.
Micros StepOf(Micros retain) {
  if (retain >= 2 * kDay) return kDay;
  return retain >= 2 * kHour ? kHour : kMinute;
}

/// Deletes the published rows before `cutoff`, and counts those that were not yet deleted.
Result<int64_t> DeletePublished(sql::Engine& engine, lake::TableWriter& table,
                                const std::string& column, Micros cutoff,
                                const std::string& is_kept) {
  const lake::Table* base = table.base();
  const iceberg::Field* field = base != nullptr ? base->schema().Find(column) : nullptr;
  if (field == nullptr) return 0;
  lake::Slices files = PODIUM_TRY(base->contents())->live;
  std::erase_if(files, [&](const lake::Slice& slice) {
    return !MayHaveTimeBefore(*slice.file, *field, cutoff);
  });
  if (files.empty()) return 0;
  const int64_t count =
      PODIUM_TRY(engine.Integer(PODIUM_SQL("SELECT count(*) FROM {ScanStaged} WHERE NOT {is_kept}",
                                           PODIUM_TRY(table.ScanStaged()), is_kept)));
  if (count == 0) return 0;
  PODIUM_TRY(
      table.Delete(Format("SELECT {} FROM {} WHERE NOT {}", lake::kPosition,
                          PODIUM_TRY(base->Scan(files, lake::Positions::kInclude)), is_kept)));
  return count;
}

}  // namespace

Micros Cutoff(Micros newest, Micros retain) {
  return FloorDiv(newest - retain, StepOf(retain)) * StepOf(retain);
}

Result<std::optional<Micros>> FindCutoff(const Context& context, const std::string& rows,
                                         const std::string& column, Micros retain) {
  const Micros clock = PODIUM_TRY(TrustedClock(context, context.now, StepOf(retain)));
  const sql::TextRows found = PODIUM_TRY(
      context.engine().Texts(PODIUM_SQL("SELECT micros FROM (SELECT epoch_us({column}) AS micros "
                                        "FROM {rows}) WHERE micros <= {clock} "
                                        "ORDER BY micros DESC LIMIT {kRowsOfNoStray}",
                                        sql::QuoteName(column), rows, clock, kRowsOfNoStray)));
  if (found.empty()) return std::nullopt;
  const Micros newest = std::stoll(*found[0][0]);
  for (const auto& row : found) {
    const Micros time = std::stoll(*row[0]);
    if (newest - time < std::min(kHour, StepOf(retain))) continue;
    const bool is_stray = newest - time > std::min(retain, kLongestUsualGap);
    return Cutoff(is_stray ? time : newest, retain);
  }
  if (std::ssize(found) < kRowsOfNoStray) return std::nullopt;
  return Cutoff(newest, retain);
}

bool MayHaveTimeBefore(const iceberg::DataFile& file, const iceberg::Field& column, Micros cutoff) {
  const auto nulls = file.null_counts.find(column.id);
  if (nulls != file.null_counts.end() && nulls->second == file.record_count) return false;
  if (!file.lower_bounds.contains(column.id)) return true;
  const auto bound = iceberg::DecodeLiteral(column.type, file.lower_bounds.at(column.id));
  if (!bound || !std::holds_alternative<int64_t>(*bound)) return true;
  const bool is_date = column.type.kind == iceberg::Kind::kDate;
  return std::get<int64_t>(*bound) < (is_date ? FloorDiv(cutoff - 1, kDay) + 1 : cutoff);
}

Result<void> DropOldRows(const Context& context, const project::TableSettings& settings,
                         lake::TableWriter& table, Outcome& outcome) {
  if (settings.name.role() == TableRole::kBronze) return {};
  if (table.base() == nullptr && !table.Property(kRetainedFromProperty).empty()) {
    table.SetProperty(kRetainedFromProperty, "");
  }
  if (!settings.retain) return {};
  const std::string column = project::RetainedColumn(context.project, settings.name);
  const std::optional<Micros> cutoff =
      PODIUM_TRY(FindCutoff(context, PODIUM_TRY(table.ScanStaged()), column, *settings.retain));
  if (!cutoff) return {};

  const std::string is_kept =
      Format("coalesce(epoch_us({}) >= {}, true)", sql::QuoteName(column), *cutoff);
  int64_t dropped = PODIUM_TRY(table.KeepOfAdded(is_kept));
  dropped += PODIUM_TRY(DeletePublished(context.engine(), table, column, *cutoff, is_kept));
  if (dropped == 0) return {};
  outcome.rows.expired += dropped;
  if (outcome.work.action == Action::kNone) {
    outcome.work = {Action::kUpdate, "rows passed its `retain`"};
  }
  const Micros before = ParseIsoInstant(table.Property(kRetainedFromProperty)).value_or(*cutoff);
  table.SetProperty(kRetainedFromProperty, FormatInstant(std::max(before, *cutoff)));
  table.SetProperty(kRetainedForProperty, std::to_string(*settings.retain));
  return {};
}

}  // namespace podium::step
