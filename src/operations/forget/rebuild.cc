#include "operations/forget/rebuild.h"

#include "operations/forget/eraser.h"
#include "operations/forget/known_tables.h"
#include "operations/forget/past_rows.h"
#include "operations/forget/remains.h"
#include "operations/forget/stale_tables.h"
#include "operations/run/stages.h"

namespace podium::operations {
namespace {

/// For a table that was not rebuilt.
Result<void> EraseInPlace(Erasure& erasure, const lake::TableName& name,
                          const TableSet& with_named_columns) {
  const lake::TablePtr table = PODIUM_TRY(erasure.context.lake.Find(name));
  if (table == nullptr) return {};
  if (!DefinitionOf(erasure.context.project, *table)) return EraseFromStaleTable(erasure, name);
  const sql::Relation rows = PODIUM_TRY(table->Scan());
  const Result<sql::Relation> cleared = WithoutTheirCopies(erasure, *table, rows);
  upkeep::Revision* revision =
      PODIUM_TRY(cleared && *cleared != rows ? erasure.Replace(table, *cleared)
                                             : erasure.Remove(table, "false"));
  if (revision != nullptr && (!cleared || with_named_columns.contains(name))) {
    MarkUnerased(*revision);
  }
  return erasure.Commit();
}

/// Whether the table's rows are erased with those of a source, or are not made from records.
bool IsSettledElsewhere(const Erasure& erasure, const lake::TableName& name) {
  using enum TableRole;
  const TableRole role = name.role();
  if (role == kBronze || role == kLedger || role == kMeta) return true;
  if (role != kQuarantine && role != kState && role != kIdentity) return false;
  const lake::TablePtr table = erasure.Before(Companion(kSilver, name));
  const project::Project& project = erasure.context.project;
  if (table == nullptr || !SourceOf(project, *table)) return false;
  return role != kState || DefinitionOf(project, *table).has_value();
}

}  // namespace

Result<std::vector<TableReport>> EraseAndRebuild(
    Erasure& erasure, const std::function<Result<bool>(const project::Node&)>& may_run,
    Observer& observer) {
  const step::Context& context = erasure.context;
  const TableSet with_named_columns = PODIUM_TRY(EraseSourcesAndSilver(erasure));
  std::vector<TableReport> reports;
  TableSet outputs;
  for (const project::Node& node : context.project.graph) {
    if (node.kind == project::Node::Kind::kBronze) continue;
    for (const Output& output : OutputsOf(context.project, node)) outputs.insert(output.name);
    if (PODIUM_TRY(may_run(node))) {
      // A run stops after a table that was not published. What came from them cannot wait for it.
      const bool must_run =
          erasure.Before(node.name) != nullptr && PODIUM_TRY(IsAffected(erasure, node.name));
      const TableReport& report = reports.emplace_back(
          RunInTurn(context, node, must_run ? std::vector<TableReport>() : reports, observer));
      if (report.status == TableReport::Status::kDone) {
        if (report.outcome.work.action != step::Action::kNone) {
          erasure.receipt.rebuilt.push_back(LabelOf(context.lake, node.name));
        }
        continue;
      }
    }
    PODIUM_TRY(EraseInPlace(erasure, node.name, with_named_columns));
  }
  for (const lake::TablePtr& table : PODIUM_TRY(upkeep::OwnTables(context.lake))) {
    const lake::TableName& name = table->name();
    if (outputs.contains(name) || context.project.FindNode(name) != nullptr ||
        IsSettledElsewhere(erasure, name)) {
      continue;
    }
    PODIUM_TRY(EraseInPlace(erasure, name, with_named_columns));
  }
  return reports;
}

}  // namespace podium::operations
