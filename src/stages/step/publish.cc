#include "stages/step/publish.h"

#include <algorithm>

#include "base/text.h"
#include "stages/step/copied_types.h"
#include "stages/step/gates.h"
#include "stages/step/retention.h"

namespace podium::step {
namespace {

constexpr const char* kChangedAtProperty = "podium.changed-at";

/// When a table's columns change, the rows that come out as they were stay in their files.
Result<void> AvoidRewrite(lake::TableWriter& table,
                          const std::vector<lake::TableWriter*>& companions, Outcome& outcome) {
  int64_t staying = PODIUM_TRY(table.ReuseEqualRows());
  for (lake::TableWriter* companion : companions) {
    if (companion == nullptr) continue;
    const int64_t rows = PODIUM_TRY(companion->ReuseEqualRows());
    if (companion->name().space == table.name().space) staying += rows;
  }
  if (staying == 0) return {};
  outcome.rows.written = std::max<int64_t>(outcome.rows.written - staying, 0);
  outcome.notes.push_back(Counted(staying, "row") + " came out the same, and needed no rewrite");
  return {};
}

}  // namespace

lake::Layout LayoutFor(const project::TableSettings& settings, std::vector<sql::Column> columns,
                       std::string time_column) {
  lake::Layout layout{.columns = std::move(columns),
                      .partition = settings.partition,
                      .time_column = std::move(time_column),
                      .copy_on_write = settings.copy_on_write,
                      .compression = settings.compression,
                      .owner = settings.owner,
                      .description = settings.description,
                      .format_version = settings.format_version,
                      .target_file_size = settings.target_file_size};
  layout.publish = Join(settings.publish, ",");
  if (layout.partition) {
    for (iceberg::PartitionTerm& term : *layout.partition) {
      if (const auto* column = sql::FindColumn(layout.columns, term.column)) {
        term.column = column->name;
      }
    }
  }
  return layout;
}

std::vector<lake::TableName> SilverCompanions(const lake::TableName& table) {
  return {lake::TableName::Of(TableRole::kQuarantine, table.name),
          lake::TableName::Of(TableRole::kIdentity, table.name),
          lake::TableName::Of(TableRole::kState, table.name)};
}

Result<void> Publish(const Context& context, const project::TableSettings& settings,
                     lake::TableWriter& table, std::vector<lake::TableWriter*> companions,
                     Outcome& outcome) {
  PODIUM_TRY(DropOldRows(context, settings, table, outcome));
  PODIUM_TRY(DeclareCopiedTypes(context, table, companions));
  PODIUM_TRY(PassGates(context, settings, table, companions, outcome));
  if (table.ChangesColumns() && !context.full_refresh && !outcome.work.is_repair) {
    PODIUM_TRY(AvoidRewrite(table, companions, outcome));
  }
  if (table.published() != nullptr &&
      table.published()->metadata().format_version > settings.format_version) {
    outcome.notes.emplace_back("it stays at `format_version: 3`, which Iceberg cannot lower");
  }
  if (table.ChangesRows()) table.SetProperty(kChangedAtProperty, FormatInstant(context.now));
  table.Note("reason", outcome.work.reason.empty() ? "its settings changed" : outcome.work.reason);
  companions.push_back(&table);
  return context.lake.Commit(companions);
}

Result<void> Reconfirm(const Context& context, const project::TableSettings& settings,
                       const lake::Layout& layout, Outcome& outcome) {
  const auto table = PODIUM_TRY(context.lake.Begin(settings.name, layout, lake::WriteMode::kAmend));
  return Publish(context, settings, *table, {}, outcome);
}

std::optional<Micros> LastChanged(const lake::Table& table) {
  return ParseIsoInstant(lake::ValueOf(table.metadata().properties, kChangedAtProperty));
}

}  // namespace podium::step
