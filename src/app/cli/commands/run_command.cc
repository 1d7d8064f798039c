#include "app/cli/command.h"
#include "app/cli/output/progress_display.h"
#include "app/cli/output/terminal.h"
#include "app/cli/output/text_table.h"
#include "app/cli/training.h"
#include "operations/forget/forget.h"
#include "operations/run/alerts/alerts.h"
#include "serving/sync/shared_store.h"
#include "serving/training/model_draft.h"
#include "tables/lake/locks/turn_flags.h"

namespace podium::cli {
namespace {

using operations::RunReport;
using operations::Seconds;
using operations::TableReport;
using serving::RankingReport;

void PrintPlan(const RunReport& report, std::span<const RankingReport> rankings) {
  TextTable plan({"table", "would", "because"});
  const auto add = [&](const lake::TableName& name, std::string_view action,
                       const std::string& reason) {
    plan.AddRow(
        {name.ToString(), std::string(action), reason.empty() ? "it is up to date" : reason});
  };
  for (const TableReport& table : report.tables) {
    const step::Work& work = table.outcome.work;
    add(table.name, work.action == step::Action::kNone ? "stay" : operations::NameOf(work.action),
        work.reason);
  }
  for (const RankingReport& ranking : rankings) {
    add(lake::TableName::Of(TableRole::kLearned, ranking.name),
        ranking.status == RankingReport::Status::kDue ? "train" : "stay",
        ranking.error ? ranking.error->message : ranking.reason);
  }
  PrintLine(plan.Render());
}

bool IsServed(const operations::Session& session) {
  if (session.project().settings.online.empty()) return false;
  const Result<lake::TurnFlags> flags = lake::TurnFlags::Open(session.LakeFolder());
  return flags && flags->IsRaised(lake::TurnFlags::kServing);
}

Result<int> RunAndReport(const Common& common, operations::RunOptions options) {
  auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  options.now = common.now;
  options.wait = common.wait;
  // A server takes them itself.
  if (!options.dry_run && !IsServed(*session)) TakeImpressions(*session, common);
  ProgressDisplay display(session->engine());
  RunReport report = PODIUM_TRY(
      operations::Run(*session, options, display,
                      std::bind_back(operations::ResumeErasure, serving::FitInterimModel)));
  const serving::TrainingPlan plan = serving::PlanAfterRun(*session, options, report);
  std::vector<RankingReport> rankings = plan.rankings;

  if (!options.dry_run) {
    // The alert goes first: printing ends the process if its reader has gone.
    const Result<void> announced = operations::AnnounceRun(common.where, report);
    if (plan.HasWork()) {
      // Neither other writers nor new values wait for the training. A failure to sync comes again.
      session.reset();
      std::ignore = serving::SyncSharedStore(common.where, common.now);
    }
    rankings = TrainAndAnnounce(common, plan);
    if (plan.HasWork()) report.duration = WallClock() - report.started_at;
    PrintOutcome(report, rankings);
    if (!announced) Warn(announced.error().message);
  }
  if (common.json) {
    PrintJson(Json::Object({{"run_id", report.id},
                            {"now", FormatInstant(report.now)},
                            {"dry_run", options.dry_run},
                            {"seconds", Seconds(report.duration)},
                            {"spark_start_seconds", report.executor_start.transform(Seconds)},
                            {"tables", Json::List(report.tables, operations::TableReportJson)},
                            {"rankings", Json::List(rankings, serving::RankingReportJson)}}));
  } else if (options.dry_run) {
    PrintPlan(report, rankings);
  }
  if (const std::optional<Code> failure = report.Failure()) return ExitCodeFor(*failure);
  const Result<void> trained = serving::FailureAmong(rankings);
  return trained ? 0 : ExitCodeFor(trained.error().code);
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
           {"--full-refresh", &given->full_refresh,
            "Rebuild silver and gold from bronze, and train again"},
           {"--dry-run", &given->dry_run, "Show the plan and write nothing"},
           {"--resume", &given->resume, "Let tables that were rolled back catch up"},
           {"--accept TABLE", &given->accept, "Publish this table once although its checks fail"},
           {"--mark-read FILE", &given->mark_read, "Record a file as read without loading it"},
           common.WaitOption(),
           Common::EngineOption(given->engine)}};
}

}  // namespace podium::cli
