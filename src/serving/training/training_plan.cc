#include "serving/training/training_plan.h"

#include <algorithm>

#include "base/text.h"
#include "io/storage/scratch_folder.h"
#include "operations/forget/forget.h"
#include "operations/forget/models.h"
#include "operations/run/run_log.h"
#include "serving/training/model_draft.h"
#include "stages/step/checkpoint.h"
#include "tables/lake/locks/turn_flags.h"
#include "tables/lake/rollback.h"

namespace podium::serving {
namespace {

/// A training that an erasure has overtaken begins again, but not for ever.
constexpr int kMostDrafts = 3;

void MakeDue(RankingReport& report, std::string reason) {
  report.status = RankingReport::Status::kDue;
  report.reason = std::move(reason);
}

Result<void> PlanOneAfterRun(operations::Session& session, const operations::RunOptions& options,
                             const operations::RunReport& run, const project::RankingSpec& spec,
                             RankingReport& report) {
  using enum RankingReport::Status;
  const step::Context context = PODIUM_TRY(session.MakeContext(run.now));
  const operations::TableSet nodes = learning::NodesReadBy(context.project, spec);
  std::vector<operations::TableReport> inputs = run.tables;
  std::erase_if(inputs, [&](const auto& table) { return !nodes.contains(table.name); });
  const bool will_change = options.dry_run && std::ranges::any_of(inputs, [](const auto& table) {
                             return table.outcome.work.action != step::Action::kNone;
                           });
  report = ReportOn(spec.name, PODIUM_TRY(learning::Assess(context, spec, will_change)));

  if (report.status == kHeld && options.resume) {
    MakeDue(report, "its hold has ended");
    const lake::TablePtr table = PODIUM_TRY(context.lake.Get(learning::ModelTableOf(spec)));
    if (!options.dry_run) PODIUM_TRY(context.lake.CommitChanges({lake::Release(*table)}));
  }
  if (report.status == kUpToDate && options.full_refresh)
    MakeDue(report, "a full refresh was asked for");
  for (const operations::TableReport& input : inputs) {
    // The basis knows only the definitions that tables were built with.
    if (report.status == kUpToDate && options.dry_run &&
        input.outcome.work.reason == step::kDefinitionChanged) {
      MakeDue(report, step::kDefinitionChanged);
    }
    if (report.status != kDue || input.IsPublished()) continue;
    report.status = kSkipped;
    report.reason = Format("{} was not published", input.name.ToString());
  }
  if (report.status == kDue && !options.dry_run &&
      PODIUM_TRY(operations::IsErasureUnfinished(context.lake))) {
    report.status = kSkipped;
    report.reason = "a `forget` is not finished";
  }
  return {};
}

/// True unless an erasure has overtaken it.
Result<bool> TrainOnce(const TrainingPlan& plan, const RankingReport& due, Micros wait,
                       operations::Observer& observer, RankingReport& report) {
  const storage::ScratchFolder scratch(plan.state_folder);
  std::atomic<double> share = 0;
  const DraftRequest request{.where = plan.where,
                             .project = plan.project,
                             .ranking = due.name,
                             .now = plan.now,
                             .reason = due.reason,
                             .is_requested = plan.is_requested,
                             .scratch_folder = scratch.path(),
                             .progress = [&](double done) {
                               share = done;
                               return true;
                             }};
  const lake::TableName table = learning::ModelTableOf(request.spec());
  observer.Started(table, [&] { return share.load(); });
  Result<ModelDraft> drafted = DraftModel(request);
  observer.Finished({.name = table});
  ModelDraft draft = PODIUM_TRY(std::move(drafted));

  const auto session = PODIUM_TRY(operations::Session::Open(plan.where));
  PODIUM_TRY(session->StartWriting(wait, observer.TellOfWait()));
  const bool is_current = PODIUM_TRY(operations::LastErasure(*session)) == draft.last_erasure;
  report = CommitDraft(*session, request, std::move(draft));
  return is_current;
}

}  // namespace

TrainingPlan::TrainingPlan(const operations::Session& session, Micros clock)
    : where(session.where()),
      project(session.project()),
      state_folder(session.StateFolder()),
      now(clock) {}

bool TrainingPlan::HasWork() const {
  return std::ranges::contains(rankings, RankingReport::Status::kDue, &RankingReport::status);
}

TrainingPlan PlanAfterRun(operations::Session& session, const operations::RunOptions& options,
                          const operations::RunReport& run) {
  TrainingPlan plan(session, run.now);
  const operations::TableSet selected = operations::SelectModels(session, options.select);
  for (const project::RankingSpec& spec : plan.project.rankings) {
    if (!selected.contains(learning::ModelTableOf(spec))) continue;
    RankingReport& report = plan.rankings.emplace_back(spec.name);
    report.NoteFailure(PlanOneAfterRun(session, options, run, spec, report));
  }
  return plan;
}

Result<TrainingPlan> PlanOnRequest(operations::Session& session, const std::string& name,
                                   std::optional<Micros> now) {
  if (!now) now = lake::FrozenServerClock(session.LakeFolder());
  TrainingPlan plan(session, now.value_or(WallClock()));
  plan.is_requested = true;
  std::vector<std::string> learners;
  for (const project::RankingSpec& spec : plan.project.rankings) {
    if (!spec.learn) continue;
    learners.push_back(spec.name);
    if (!name.empty() && name != spec.name && name != learning::ModelTableOf(spec).ToString())
      continue;
    if (plan.project.FindView(spec.learn->from) == nullptr)
      PODIUM_TRY(session.lake().Get(spec.learn->from));
    MakeDue(plan.rankings.emplace_back(spec.name), "it was asked for");
  }
  PODIUM_TRY(session.Validate(plan.now));
  if (!plan.rankings.empty()) return plan;
  const std::string how = "give it `learn: {from: TABLE, user: COLUMN, item: COLUMN}`";
  if (std::ranges::contains(plan.project.rankings, name, &project::RankingSpec::name))
    return Fail(Code::kUsage, Format("the ranking `{}` learns nothing", name), how);
  if (learners.empty())
    return Fail(Code::kUsage, "no ranking learns", "add one under `ranking`, and " + how);
  const std::string nearest = DidYouMean(name, learners);
  return Fail(Code::kUsage, Format("there is no ranking `{}`", name),
              nearest.empty() ? "those that learn are " + Join(learners, ", ") : nearest);
}

TrainingPlan PlanAfterErasure(operations::Session& session) {
  const auto clock = operations::LastRunClock(session.lake()).value_or(std::nullopt);
  TrainingPlan plan(session, clock.value_or(WallClock()));
  const std::vector<lake::TableName> tables = session.lake().List();
  for (const project::RankingSpec& spec : plan.project.rankings) {
    if (spec.learn && std::ranges::contains(tables, learning::ModelTableOf(spec)))
      MakeDue(plan.rankings.emplace_back(spec.name), "people were erased");
  }
  return plan;
}

std::vector<RankingReport> CarryOut(const TrainingPlan& plan, Micros wait,
                                    operations::Observer& observer) {
  std::vector<RankingReport> reports;
  reports.reserve(plan.rankings.size());
  for (const RankingReport& planned : plan.rankings) {
    RankingReport& report = reports.emplace_back(planned);
    if (planned.status != RankingReport::Status::kDue) continue;
    observer.Notice(Format("training `{}`, because {}", planned.name, planned.reason));
    Result<bool> is_done = false;
    for (int draft = 0; draft < kMostDrafts && is_done == false; ++draft)
      is_done = TrainOnce(plan, planned, wait, observer, report);
    report.NoteFailure(is_done.transform([](bool) {}));
  }
  return reports;
}

}  // namespace podium::serving
