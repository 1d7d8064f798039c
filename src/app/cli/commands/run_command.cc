#include "app/cli/command.h"
#include "app/cli/output/progress_display.h"
#include "app/cli/output/terminal.h"
#include "app/cli/output/text_table.h"
#include "operations/forget/forget.h"
#include "operations/run/alerts/alerts.h"

namespace podium::cli {
namespace {

using operations::RunReport;
using operations::Seconds;
using operations::TableReport;

void PrintPlan(const RunReport& report) {
  TextTable plan({"table", "would", "because"});
  for (const TableReport& table : report.tables) {
    const step::Work& work = table.outcome.work;
    plan.AddRow(
        {table.name.ToString(),
         std::string(work.action == step::Action::kNone ? "stay" : operations::NameOf(work.action)),
         work.reason.empty() ? "it is up to date" : work.reason});
  }
  PrintLine(plan.Render());
}

Result<int> RunAndReport(const Common& common, operations::RunOptions options) {
  const auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  options.now = common.now;
  options.wait = common.wait;
  if (!options.dry_run) TakeImpressions(*session, common);
  ProgressDisplay display(session->engine());
  const RunReport report =
      PODIUM_TRY(operations::Run(*session, options, display, operations::ResumeErasure));

  if (!options.dry_run) {
    // The alert goes first: printing ends the process if its reader has gone.
    const Result<void> announced = operations::AnnounceRun(common.where, report);
    PrintOutcome(report);
    if (!announced) Warn(announced.error().message);
  }
  if (common.json) {
    PrintJson(Json::Object({{"run_id", report.id},
                            {"now", FormatInstant(report.now)},
                            {"dry_run", options.dry_run},
                            {"seconds", Seconds(report.duration)},
                            {"spark_start_seconds", report.executor_start.transform(Seconds)},
                            {"tables", Json::List(report.tables, operations::TableReportJson)}}));
  } else if (options.dry_run) {
    PrintPlan(report);
  }
  return report.Failure().transform(ExitCodeFor).value_or(0);
}

Result<int> Run(const Common& common, const operations::RunOptions& options) {
  Result<int> code = RunAndReport(common, options);
  if (options.dry_run) return code;
  if (code) return SyncOnlineStore(common, *code);
  RaiseAlert(common.where, operations::Task::kRun, code.error());
  return code;
}

}  // namespace

Command RunCommand(Common& common) {
  const auto given = std::make_shared<operations::RunOptions>();
  const Rules list{.splits_at_commas = true};
  return {Calling(Run, given),
          {common.JsonOption(),
           common.NowOption("The run's clock, as in 2026-05-01T12:00:00Z"),
           {"-s,--select TABLE", &given->select,
            "Only this table or layer; +TABLE adds its upstream, TABLE+ its downstream", list},
           {"--full-refresh", &given->full_refresh, "Rebuild silver and gold from bronze"},
           {"--dry-run", &given->dry_run, "Show the plan and write nothing"},
           {"--resume", &given->resume, "Let tables that were rolled back catch up"},
           {"--accept TABLE", &given->accept, "Publish this table once although its checks fail"},
           {"--mark-read FILE", &given->mark_read, "Record a file as read without loading it"},
           common.WaitOption(),
           Common::EngineOption(given->engine)}};
}

}  // namespace podium::cli
