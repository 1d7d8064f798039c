#include "stages/bronze/foreign_changes.h"

#include "base/random.h"
#include "base/text.h"
#include "stages/bronze/table.h"
#include "tables/iceberg/commit/file_changes.h"
#include "tables/lake/stored_keys.h"

namespace podium::bronze {
namespace {

/// Whether a commit since Podium's last may have put other rows in the place of some.
bool WasOverwritten(const lake::Table& table) {
  for (const iceberg::Snapshot* snapshot : table.metadata().Ancestry()) {
    if (snapshot->summary.contains(lake::kVersionKey)) break;
    const std::string operation = lake::ValueOf(snapshot->summary, "operation");
    if (operation == "delete" || operation == "overwrite") return true;
  }
  return false;
}

/// The rows that the table has at least, without reading its manifests.
int64_t RowsBySummary(const lake::Table& table) {
  const iceberg::Snapshot* current = table.metadata().CurrentSnapshot();
  const auto totals = current != nullptr ? iceberg::RecordedTotals(*current) : std::nullopt;
  return totals ? totals->records - totals->position_deletes : 0;
}

}  // namespace

Result<void> CheckNoRowsWereRemoved(const lake::Table& table) {
  const int64_t ingested = RowsIngested(table).value_or(0);
  if (table.progress() && RowsBySummary(table) >= ingested) return {};
  const int64_t missing = ingested - PODIUM_TRY(table.CountRows());
  if (missing <= 0 && !WasOverwritten(table)) return {};
  const std::string name = table.name().ToString();
  return Fail(Code::kCorrupt,
              missing > 0
                  ? Format("another engine has removed {} from {}", Counted(missing, "row"), name)
                  : Format("another engine has overwritten rows of {}", name),
              Format("undo that with the other engine (`podium history {0}` lists the snapshots), "
                     "or let silver and gold follow with `podium run --accept {0}`",
                     name));
}

Result<lake::TablePtr> AcceptRemovedRows(lake::Lake& lake, const project::BronzeSpec& source) {
  const lake::TablePtr table = PODIUM_TRY(lake.Get(source.table.name));
  Head head = PODIUM_TRY(ReadHead(*table));
  head.generation = RandomUuid();
  const auto writer =
      PODIUM_TRY(lake.Begin(table->name(), LayoutOf(source), lake::WriteMode::kAmend));
  writer->SetProgress(head.ToProgress());
  writer->SetProperty(kRowsIngestedProperty, std::to_string(PODIUM_TRY(table->CountRows())));
  writer->Note("reason", "another engine's change was accepted");
  PODIUM_TRY(lake.Commit({writer.get()}));
  return lake.Get(table->name());
}

}  // namespace podium::bronze
