#include "operations/run/node_run.h"

#include <algorithm>

#include "base/memory_budget.h"
#include "base/text.h"
#include "io/sql/worker.h"
#include "operations/run/rollback.h"
#include "operations/run/stages.h"
#include "tables/publish/publish.h"

namespace podium::operations {
namespace {

using Status = TableReport::Status;

bool LostToAnotherMachine(const lake::Lake& lake, const Error& error) {
  return error.code == Code::kConflict && lake.address().IsShared();
}

/// Also for a table that did not run: its Delta or Hudi log may have been left behind by a crash.
void UpdateFormats(const step::Context& context, const project::Node& node, TableReport& report) {
  const sql::EmbeddedScope embedded(context.engine());
  for (const Output& output : OutputsOf(context.project, node)) {
    const Result<void> updated = formats::Publish(context.lake, output.name);
    if (!updated && report.status != Status::kFailed) {
      report.outcome.problems.push_back(updated.error());
    }
  }
}

/// Calls `run` unless the table is held, or one of its inputs was not published.
TableReport RunIfItMay(const step::Context& context, const project::Node& node,
                       const std::vector<TableReport>& reports, Observer& observer,
                       const std::function<Result<void>(step::Outcome&)>& run) {
  TableReport report{.name = node.name};
  const auto stopped_input = std::ranges::find_if(reports, [&](const TableReport& earlier) {
    return std::ranges::contains(node.upstream, earlier.name) && !earlier.IsPublished();
  });
  if (std::optional<TableReport> held = ReportIfHeld(context.lake, node.name)) {
    report = *std::move(held);
  } else if (stopped_input != reports.end()) {
    report.status = Status::kSkipped;
    report.outcome.work.reason = Format("{} was not published", stopped_input->name.ToString());
  } else {
    const Micros start = WallClock();
    observer.Start(context, node.name);
    if (const Result<void> ran = run(report.outcome); !ran) {
      report.error = ran.error();
      report.status = ran.error().code == Code::kCheckFailed ? Status::kBlocked : Status::kFailed;
      report.outcome.rows.written = report.outcome.rows.deleted = 0;
    }
    report.duration = WallClock() - start;
  }
  context.engine().executor().Release();
  UpdateFormats(context, node, report);
  observer.Finished(report);
  return report;
}

}  // namespace

Result<void> RetryOnConflict(lake::Lake& lake, const std::function<Result<void>()>& step) {
  constexpr int kMostAttempts = 10;
  for (int attempt = 1;; ++attempt) {
    Result<void> done = step();
    if (done || !LostToAnotherMachine(lake, done.error()) || attempt == kMostAttempts) return done;
    PODIUM_TRY(lake.Reload());
  }
}

TableReport RunInTurn(const step::Context& context, const project::Node& node,
                      const std::vector<TableReport>& reports, Observer& observer) {
  return RunIfItMay(context, node, reports, observer, [&](step::Outcome& outcome) {
    return RetryOnConflict(context.lake, [&] {
      return RetryIfOutOfMemory([&] {
        outcome = {};
        return RunNode(context, node, outcome);
      });
    });
  });
}

TableReport RunBesideOthers(step::Context context, const project::Node& node,
                            const std::vector<TableReport>& reports, Observer& observer) {
  const auto worker = sql::Worker::Start(context.engine());
  if (!worker) return {.name = node.name, .status = Status::kFailed, .error = worker.error()};
  context.meter = {};
  return RunIfItMay(context, node, reports, observer,
                    [&](step::Outcome& outcome) { return RunNode(context, node, outcome); });
}

bool MaySucceedAlone(const lake::Lake& lake, const TableReport& report) {
  return report.error &&
         (report.error->code == Code::kOutOfMemory || LostToAnotherMachine(lake, *report.error));
}

}  // namespace podium::operations
