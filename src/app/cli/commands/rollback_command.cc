#include "app/cli/commands/history_commands.h"
#include "app/cli/output/progress_display.h"
#include "app/cli/output/run_report.h"
#include "app/cli/output/terminal.h"
#include "base/json.h"
#include "base/text.h"
#include "operations/reports/report_json.h"
#include "operations/run/rollback.h"

namespace podium::cli {

Result<int> Rollback(const Common& common, const std::string& table, const std::string& snapshot) {
  const query::Moment target = PODIUM_TRY(query::Moment::Parse(snapshot));
  const auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  ProgressDisplay display(session->engine());
  const operations::RollbackReport report =
      PODIUM_TRY(operations::Rollback(*session, table, target, display));

  std::vector<std::string> names;
  names.reserve(report.tables.size());
  for (const lake::TableName& name : report.tables) names.push_back(name.ToString());
  Say(Format("Rolled {} back to snapshot {}{}", names[0], report.snapshot_id,
             names.size() > 1 ? ", with " + Join(std::span(names).subspan(1), ", ") : ""));
  if (report.undo_snapshot_id) {
    Say(Format("To undo that: podium rollback {} {}", names[0], *report.undo_snapshot_id));
  }
  Say("");
  PrintOutcome(report.downstream);
  if (common.json) {
    PrintLine(Json::Object(
                  {{"snapshot_id", report.snapshot_id},
                   {"previous_snapshot_id", report.undo_snapshot_id},
                   {"rolled_back", Json::Texts(names)},
                   {"tables", Json::List(report.downstream.tables, operations::TableReportJson)}})
                  .text());
  }
  return report.downstream.Failure().transform(ExitCodeFor).value_or(0);
}

}  // namespace podium::cli
