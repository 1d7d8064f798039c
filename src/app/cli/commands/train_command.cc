#include <algorithm>

#include "app/cli/command.h"
#include "app/cli/output/progress_display.h"
#include "app/cli/output/terminal.h"
#include "app/cli/training.h"

namespace podium::cli {
namespace {

Result<int> Train(const Common& common, const std::string& name) {
  auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  const serving::TrainingPlan plan = PODIUM_TRY(serving::PlanOnRequest(*session, name, common.now));
  session.reset();
  const std::vector<serving::RankingReport> reports = TrainAndAnnounce(common, plan);
  PrintRankings(reports);
  if (common.json) {
    PrintJson(Json::Object({{"now", FormatInstant(plan.now)},
                            {"rankings", Json::List(reports, serving::RankingReportJson)}}));
  }
  const auto has = [&](serving::RankingReport::Status status) {
    return std::ranges::contains(reports, status, &serving::RankingReport::status);
  };
  int code = has(serving::RankingReport::Status::kRefused) ? ExitCodeFor(Code::kCheckFailed) : 0;
  if (has(serving::RankingReport::Status::kSkipped)) code = ExitCodeFor(Code::kConflict);
  if (const Result<void> trained = serving::FailureAmong(reports); !trained)
    code = ExitCodeFor(trained.error().code);
  return SyncOnlineStore(common, code);
}

}  // namespace

Command TrainCommand(Common& common) {
  const auto name = std::make_shared<std::string>();
  return {Calling(Train, name),
          {common.JsonOption(),
           {"[RANKING]", name.get(), "Only this ranking"},
           common.NowOption("Train on what was known at this time"),
           common.WaitOption()}};
}

}  // namespace podium::cli
