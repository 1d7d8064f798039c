#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>

#include "app/console/activity.h"
#include "app/server/intake.h"
#include "app/server/kept_session.h"
#include "app/server/lake_status.h"
#include "app/server/reporter.h"
#include "app/server/schedule.h"
#include "serving/api/feature_server.h"
#include "serving/training/background_trainer.h"
#include "tables/lake/locks/writer_lock.h"

namespace podium::server {

/// Keeps a server's lake up to date, and lends its lock to writing commands in between.
/// Nothing that goes wrong ends it: the trouble is reported, and the work is tried again.
class Cycles {
 public:
  /// `intake` is configured for `project`, which was loaded after `project_stamp` was taken.
  /// `intake`, `status`, `activity` and `features` must outlive this.
  Cycles(Options options, const project::Project& project, uint64_t project_stamp,
         lake::ServerLock lock, Intake& intake, LakeStatus& status, console::Activity& activity,
         serving::FeatureServer& features, Console console);

  /// Until it is asked to stop. It then moves what the log holds into bronze.
  void Run(const std::stop_token& stop);

  /// Whether the first cycle has ended. Thread-safe.
  [[nodiscard]] bool has_cycled() const { return has_cycled_; }

  /// Only for its metrics.
  [[nodiscard]] const serving::BackgroundTrainer& trainer() const { return trainer_; }

 private:
  /// These two give false if it was asked to stop first.
  bool TakeLock(const std::stop_token& stop);
  bool LendLock(const std::stop_token& stop);

  void Tick();
  void WatchCollector();
  Result<void> FollowProject();
  Result<void> LoadLastImpressions();
  void TouchChangedSources();
  void RunCycle(const operations::TableSet& tables);
  Result<void> RunTables(const operations::TableSet& tables);
  Result<void> ReadStatus(operations::Session& session);
  void ReviewModels();
  void CommitTraining();
  void SyncOnline();
  void DrainLogs();
  Result<void> InBackground(const std::function<Result<void>()>& work) const;
  [[nodiscard]] Micros Elapsed() const { return http::SteadyClock() - started_at_; }

  Options options_;
  serving::Clock clock_{options_.now};
  project::Project project_;
  lake::ServerLock lock_;
  Intake& intake_;
  LakeStatus& status_;
  console::Activity& activity_;
  serving::FeatureServer& features_;
  Reporter reporter_;
  KeptSession session_;
  serving::BackgroundTrainer trainer_;

  Micros started_at_ = http::SteadyClock();
  Schedule schedule_;
  Micros next_sync_ = 0;
  Micros next_commit_ = 0;  ///< Of a trained model, after a failure to open the lake.
  bool is_synced_ = false;
  /// How many events had been collected when the log last failed, until more are.
  std::optional<int64_t> collected_at_failure_;
  std::optional<uint64_t> project_stamp_;
  std::map<lake::TableName, std::pair<int64_t, uint64_t>> source_stamps_;
  /// How many records have come for each source since its last cycle. A changed file counts as
  /// many.
  std::map<lake::TableName, int64_t> arrivals_;
  std::map<lake::TableName, streams::Positions> ingested_;  ///< What the intake has yet to hear.
  std::atomic<bool> has_cycled_ = false;
};

}  // namespace podium::server
