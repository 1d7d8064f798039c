#include "app/cli/command.h"
#include "app/cli/output/progress_display.h"
#include "app/cli/output/terminal.h"
#include "base/text.h"
#include "operations/run/rollback.h"

namespace podium::cli {
namespace {

Result<int> Rollback(const Common& common, const std::string& snapshot) {
  std::optional<lake::Moment> target;
  if (!snapshot.empty()) target = PODIUM_TRY(lake::Moment::Parse(snapshot));
  const auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  ProgressDisplay display(session->engine());
  const operations::RollbackReport report =
      PODIUM_TRY(operations::Rollback(*session, common.table, target, display));

  const std::vector<std::string> names = project::NamesOf(report.tables);
  Say(Format("Rolled {} back to snapshot {}{}", names[0], report.snapshot_id,
             names.size() > 1 ? ", with " + Join(std::span(names).subspan(1), ", ") : ""));
  if (report.undo_snapshot_id) {
    Say(Format("To undo that: podium rollback {} {}", names[0], *report.undo_snapshot_id));
  }
  if (report.tables[0].role() == TableRole::kLearned) {
    Say(Format("It is not trained again until `podium train {}` or `podium run --resume`",
               report.tables[0].name));
  } else {
    Say("");
    PrintOutcome(report.downstream);
  }
  if (common.json) {
    PrintJson(Json::Object(
        {{"snapshot_id", report.snapshot_id},
         {"previous_snapshot_id", report.undo_snapshot_id},
         {"rolled_back", Json::Texts(names)},
         {"tables", Json::List(report.downstream.tables, operations::TableReportJson)}}));
  }
  return report.downstream.Failure().transform(ExitCodeFor).value_or(0);
}

}  // namespace

Command RollbackCommand(Common& common) {
  const auto snapshot = std::make_shared<std::string>();
  const auto run = [snapshot](const Common& parsed) -> Result<int> {
    return SyncOnlineStore(parsed, PODIUM_TRY(Rollback(parsed, *snapshot)));
  };
  return {run,
          {common.JsonOption(),
           {"TABLE", &common.table},
           {"[SNAPSHOT]", snapshot.get(),
            "An id from `podium history`, or a time; a ranking goes back one model without it"}}};
}

}  // namespace podium::cli
