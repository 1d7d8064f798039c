#pragma once

#include <chrono>

#include "serving/ranking/ranker.h"
#include "serving/ranking/work_queues.h"

namespace podium::serving {

struct Candidates {
  std::vector<std::string> ids;  ///< Ties keep this order.
  /// They are only the best of the catalogue, and a filter may leave a user too few of them.
  bool may_run_short = false;
};

/// Proposes what to rank for a request that names no items. Thread-safe.
class CandidateSource {
 public:
  using Proposal = Result<std::shared_ptr<const Candidates>>;

  virtual ~CandidateSource() = default;

  /// Starts to prepare for this `version` of the items in one of `queues`, so that neither a sync
  /// nor another ranking waits for it. After a failure it proposes as before, and the next call
  /// tries again.
  virtual void Refresh(const std::string& version, Micros at, WorkQueues& queues) = 0;

  /// Waits for a refresh to end, but only until it has run for `patience`.
  virtual void AwaitRefresh(std::chrono::seconds patience) = 0;

  /// Waits up to `patience` for the first refresh.
  [[nodiscard]] virtual Proposal Propose(const Visitor& visitor, std::chrono::seconds patience) = 0;
};

/// The same items for everyone: those that `tops` name, or else the whole catalogue, or else the
/// many that score best for an unknown user. kUsage if those would be an arbitrary part of it.
std::shared_ptr<CandidateSource> MakeTopItems(std::shared_ptr<Ranker> ranker,
                                              std::span<const project::CandidateSpec> tops);

/// kUsage: only the request or the project can say what to rank.
std::unexpected<Error> NeedsCandidates(const Ranker& ranker, std::string_view cause);

}  // namespace podium::serving
