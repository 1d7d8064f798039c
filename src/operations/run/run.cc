#include "operations/run/run.h"

#include <algorithm>
#include <filesystem>

#include "base/random.h"
#include "base/text.h"
#include "operations/run/alerts/alerts.h"
#include "operations/run/alerts/monitors.h"
#include "operations/run/node_run.h"
#include "operations/run/rollback.h"
#include "operations/run/run_log.h"
#include "operations/upkeep/routine.h"
#include "stages/bronze/files/source_files.h"
#include "stages/bronze/ingest.h"
#include "stages/step/published_views.h"
#include "tables/lake/locks/turn_flags.h"

namespace podium::operations {
namespace {

namespace fs = std::filesystem;

/// The paths, as sources list them, of files typed relative to the project or the current folder.
Result<std::set<std::string>> ResolveMarkedFiles(const project::Project& project,
                                                 const std::vector<std::string>& typed) {
  std::set<std::string> paths;
  for (const std::string& name : typed) {
    std::vector<std::string> found;
    for (const project::BronzeSpec& source : project.bronze) {
      for (const auto& file : bronze::ListFiles(project.settings, source.files).files) {
        std::error_code ignored;
        if (file.path == name || fs::equivalent(file.path, name, ignored) ||
            fs::equivalent(file.path, fs::path(project.settings.folder) / name, ignored)) {
          found.push_back(file.path);
        }
      }
    }
    paths.insert_range(found);
    if (found.empty()) {
      return Fail(Code::kUsage, Format("--mark-read: no source reads a file `{}`", name),
                  "give the path of a file that a `files` glob in podium.yaml matches");
    }
  }
  return paths;
}

/// An environment reads production's bronze, and never adds to it.
Result<void> LeaveOutBronze(const Session& session, TableSet& selected) {
  for (const project::BronzeSpec& source : session.project().bronze) {
    if (selected.erase(source.table.name) == 0) continue;
    if (PODIUM_TRY(session.lake().Find(source.table.name)) != nullptr) continue;
    return Fail(Code::kUsage,
                Format("an environment reads production's bronze, which has no {} yet",
                       source.table.name.ToString()),
                "run `podium run --select bronze` without --env first");
  }
  return {};
}

void FollowUp(const step::Context& context, const Observer& observer, RunReport& report) {
  const auto withdraw = [&] { return step::WithdrawDeletedViews(context); };
  report.WarnIfFailed("cannot withdraw deleted views", RetryOnConflict(context.lake, withdraw));
  MonitorTables(context, report);
  report.WarnIfFailed("collected events are waiting",
                      bronze::CheckEachLogHasATable(context.project));
  const auto log = [&] {
    const sql::EmbeddedScope embedded(context.engine());
    return LogRun(context.lake, report, observer.ShouldRecord(report));
  };
  report.WarnIfFailed("cannot record the run", RetryOnConflict(context.lake, log));
  if (context.lake.address().environment.empty()) {
    report.WarnIfFailed("cannot keep `on_failure`",
                        RememberWebhook(context.project.settings.folder));
  }
  report.warnings.append_range(upkeep::RunRoutine(context, report.started_at));
}

/// Starts the executor, and finds what it cannot run before anything is written.
Result<std::unique_ptr<sql::Executor>> StartExecutor(Session& session, const RunOptions& options,
                                                     const TableSet& selected, Observer& observer,
                                                     RunReport& report) {
  const ExecutorBackend& backend = *ExecutorBackends().Find(options.engine);
  if (!backend.title.empty()) observer.Notice("starting " + backend.title);
  const Micros start = WallClock();
  std::unique_ptr<sql::Executor> executor = PODIUM_TRY(backend.start(session));
  if (!backend.title.empty()) report.executor_start = WallClock() - start;
  if (!backend.check_project) return executor;
  const Micros now = options.now.value_or(start);
  executor->NoteClock(now);
  const sql::ExecutorScope scope(session.engine(), *executor);
  PODIUM_TRY(backend.check_project(PODIUM_TRY(session.MakeContext(now)), selected));
  return executor;
}

}  // namespace

void Observer::Start(const step::Context& context, const lake::TableName& table) {
  context.meter.Phase(0, 0);
  Started(table, [meter = context.meter, statement = context.engine().WatchProgress()] {
    return meter.Read(statement());
  });
}

OnWait Observer::TellOfWait() {
  return [this](const std::string& holder) {
    Notice(Format("waiting for another run (process {}) to end", holder));
  };
}

Result<RunReport> Run(Session& session, const RunOptions& options, Observer& observer,
                      const ErasureResumer& resume_erasure) {
  RunReport report{.id = RandomUuid(), .started_at = WallClock()};
  TableSet selected = PODIUM_TRY(Select(session, options.select));
  if (!session.where().environment.empty()) PODIUM_TRY(LeaveOutBronze(session, selected));
  TableSet accepted;
  for (const std::string& name : options.accept)
    accepted.insert(PODIUM_TRY(NodeOf(session, name))->name);
  const std::set<std::string> mark_read =
      PODIUM_TRY(ResolveMarkedFiles(session.project(), options.mark_read));
  PODIUM_TRY(session.Validate(options.now.value_or(WallClock())));

  const auto executor = PODIUM_TRY(StartExecutor(session, options, selected, observer, report));
  std::optional<RunningMark> running;
  if (!options.dry_run) {
    PODIUM_TRY(session.StartWriting(options.wait, observer.TellOfWait()));
    // This cannot wait for the end of the run, which may be killed too.
    if (HasFailed(session.where(), Task::kKilled)) {
      const Error killed{Code::kIo, WordingOf(Task::kKilled).failure};
      std::ignore = AnnounceFailure(session.where(), Task::kKilled, killed);
    }
    running.emplace(session.where());
    if (session.lake().relocated_tables() > 0) {
      observer.Notice("this lake was copied or moved here; its tables now point at this folder");
    }
  }
  // The clock is read after the wait, so that it does not run behind the other run's.
  report.now =
      options.now.value_or(lake::FrozenServerClock(session.LakeFolder()).value_or(WallClock()));
  const step::Context plain = PODIUM_TRY(session.MakeContext(report.now));
  step::Context context = plain;
  context.full_refresh = options.full_refresh;
  context.accepted = accepted;
  context.mark_read = mark_read;

  if (options.dry_run) {
    report.tables = PODIUM_TRY(PlanRun(context, selected, options.resume));
  } else {
    // A failure must not stop the pipeline for good; `health` reports it too.
    report.WarnIfFailed("cannot finish the erasure",
                        resume_erasure(session, plain, options.wait, observer));
    if (options.resume) PODIUM_TRY(Resume(context, selected));
    executor->NoteClock(report.now);
    const sql::ExecutorScope scope(session.engine(), *executor);
    report.tables = RunNodes(context, selected, observer);
    FollowUp(context, observer, report);
  }
  report.duration = WallClock() - report.started_at;
  return report;
}

}  // namespace podium::operations
