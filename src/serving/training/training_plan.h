#pragma once

// How commands train. A plan is made in a session that may hold the lake's lock, and carried out
// after that session has ended.

#include "operations/run/run.h"
#include "serving/training/ranking_report.h"

namespace podium::serving {

struct TrainingPlan {
  TrainingPlan(const operations::Session& session, Micros clock);

  operations::Where where;
  project::Project project;
  std::string state_folder;
  Micros now;
  bool is_requested = false;            ///< See `DraftRequest`.
  std::vector<RankingReport> rankings;  ///< Those that are `kDue` are to be trained.

  [[nodiscard]] bool HasWork() const;
};

/// For the rankings that a run, or a dry one, has selected. With `resume` it ends their holds.
TrainingPlan PlanAfterRun(operations::Session& session, const operations::RunOptions& options,
                          const operations::RunReport& run);

/// For `podium train`. With no `name`, all rankings that learn.
Result<TrainingPlan> PlanOnRequest(operations::Session& session, const std::string& name,
                                   std::optional<Micros> now);

/// For the rankings whose models an erasure has replaced, at the clock that it used.
TrainingPlan PlanAfterErasure(operations::Session& session);

/// Trains one ranking after another, and holds the lock only to commit each. A failure is in the
/// ranking's report, and leaves its model as it was.
std::vector<RankingReport> CarryOut(const TrainingPlan& plan, Micros wait,
                                    operations::Observer& observer);

}  // namespace podium::serving
