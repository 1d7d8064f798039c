#pragma once

#include <future>
#include <map>
#include <mutex>
#include <thread>

#include "io/storage/scratch_folder.h"
#include "serving/training/model_draft.h"

namespace podium::serving {

/// Trains a server's rankings one at a time, on a thread of low priority that only reads the lake.
/// The thread of the cycles calls all but `AppendMetrics`, with a session that holds the lock.
class BackgroundTrainer {
 public:
  BackgroundTrainer() = default;
  BackgroundTrainer(const BackgroundTrainer&) = delete;
  BackgroundTrainer& operator=(const BackgroundTrainer&) = delete;

  /// Waits a second at most. A statement cannot be stopped, so it may leave its thread running.
  ~BackgroundTrainer();

  /// Whether one has done that. The process must then end without running static destructors.
  static bool HasLeftThread();

  /// After the lake or the project may have changed. It publishes an interim model for each ranking
  /// that has none, calls off a training that is no longer wanted, and chooses the next. None is
  /// chosen that reads an `unpublished` table. Gives what is news.
  std::vector<RankingReport> Review(operations::Session& session, Micros now,
                                    const std::set<lake::TableName>& unpublished);

  /// Starts what `Review` chose. Call it on a thread of normal priority.
  void StartChosen();

  /// Whether a training has ended, so that `Finish` has work.
  [[nodiscard]] bool HasEnded() const;

  /// Commits that training's model. Nothing if it was called off. `session` is writing.
  std::optional<RankingReport> Finish(operations::Session& session);

  /// Lets rankings that have failed be tried at once, as after an edit of the project.
  void ForgetFailures();

  /// The error of a ranking whose last training failed.
  [[nodiscard]] Result<void> Failure() const;

  /// Thread-safe.
  void AppendMetrics(std::string& out, Micros now) const;

 private:
  /// What the two threads share.
  struct Job {
    DraftRequest request;
    std::string definition;
    std::string model_version;  ///< Of the one in service when it was chosen.
    std::atomic<bool> is_called_off = false;
    std::atomic<double> share = 0;
  };

  struct Ranking {
    std::optional<learning::ModelFacts> model;
    std::map<std::string_view, int64_t> trainings = {{"trained", 0}, {"refused", 0}, {"failed", 0}};
    Micros last_duration = 0;
    Micros last_ended = 0;  ///< These two are by the steady clock.
    Micros retry_at = 0;
    int failures = 0;  ///< In a row.
    std::optional<Error> error;
    bool is_reviewed = false;
  };

  Result<void> ReviewOne(operations::Session& session, Micros now, const project::RankingSpec& spec,
                         std::vector<RankingReport>& news, learning::Assessment& assessment);
  void Choose(const operations::Session& session, const project::RankingSpec& spec,
              const learning::Assessment& assessment);
  void Count(const RankingReport& report);

  mutable std::mutex mutex_;  ///< Held to change the next two, and by other threads to read them.
  std::map<std::string, Ranking> rankings_;
  std::shared_ptr<Job> job_;
  std::optional<storage::ScratchFolder> scratch_;
  std::future<Result<ModelDraft>> draft_;  ///< Valid once the job has started.
  std::thread thread_;
};

}  // namespace podium::serving
