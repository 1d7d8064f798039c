#pragma once

#include "serving/ranking/scorer.h"
#include "serving/ranking/sources/follower.h"

namespace podium::serving {

struct Candidates {
  std::vector<std::string> ids;  ///< Each once. Ties keep this order.
};

/// Proposes what to rank for a request that names no items. Thread-safe.
class CandidateSource : public ItemFollower {
 public:
  using Proposal = Result<std::shared_ptr<const Candidates>>;

  /// An item's `reason`, if this proposed it: `top`, `from`, `nearest` or `catalogue`.
  [[nodiscard]] virtual std::string_view name() const = 0;

  /// Whether `Propose` may run on a thread that answers lookups.
  [[nodiscard]] virtual bool is_quick() const = 0;

  /// Waits up to `patience` for the first refresh, and is then kBusy. kBadInput if the request is
  /// at fault, as with a vector of the wrong length.
  [[nodiscard]] virtual Proposal Propose(const Scope& scope, std::chrono::seconds patience) = 0;
};

/// The sources of a ranking's `candidates`. One that has neither those nor `learn` gets the whole
/// catalogue, or only the best `kMostCandidates` if everyone gets the same list. They may propose
/// items that are not found. `store` outlives them.
Result<std::vector<std::shared_ptr<CandidateSource>>> MakeCandidateSources(
    const project::RankingSpec& spec, const std::shared_ptr<RankingSql>& sql, Store& store);

}  // namespace podium::serving
