#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "serving/ranking/lanes.h"
#include "serving/ranking/ranker.h"

namespace podium::serving {

struct Candidates {
  std::vector<std::string> ids;  ///< In order.
  /// They are only the best of the catalogue, and a filter may leave a user too few of them.
  bool may_run_short = false;
};

/// What `ranker` ranks for a request that names no items: those that its `candidates` name, or else
/// the whole catalogue, or else the `most` that score best for an unknown user. kUsage if those
/// would be an arbitrary part of it. It gives up once `is_wanted` is false.
Result<Candidates> ChooseCandidates(Ranker& ranker, size_t most, Micros at,
                                    const std::function<bool()>& is_wanted);

/// kUsage: only the request or the project can say what to rank.
std::unexpected<Error> NeedsCandidates(const Ranker& ranker, std::string_view cause);

/// One ranking's latest candidates. They are chosen in a lane of their own, so that neither a sync
/// nor another ranking waits for a slow score. Thread-safe.
class DefaultCandidates : public std::enable_shared_from_this<DefaultCandidates> {
 public:
  using Choice = Result<std::shared_ptr<const Candidates>>;

  explicit DefaultCandidates(std::shared_ptr<Ranker> ranker) : ranker_(std::move(ranker)) {}

  /// Starts to choose anew, unless the choice is of this `version` of the items. After a failure
  /// the earlier choice stays, and the next call tries again. `lanes` outlives its jobs.
  void Refresh(const std::string& version, Micros at, Lanes& lanes);

  /// Waits for a refresh to end, but only until it has run for `patience`.
  void AwaitRefresh(std::chrono::seconds patience);

  /// Waits up to `patience` if none has been made yet.
  [[nodiscard]] Choice Get(std::chrono::seconds patience = {});

 private:
  void Choose(const Lanes& lanes);

  std::shared_ptr<Ranker> ranker_;
  std::mutex mutex_;
  std::condition_variable has_changed_;
  std::string wanted_version_;
  Micros wanted_at_ = 0;
  std::optional<std::string> chosen_version_;
  std::optional<std::chrono::steady_clock::time_point> running_since_;
  Choice choice_ = Fail(Code::kBusy, "the ranking's candidates are still being chosen");
};

}  // namespace podium::serving
