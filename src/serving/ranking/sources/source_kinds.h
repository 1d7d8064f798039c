#pragma once

// Each kind of source that `MakeCandidateSources` chooses among.

#include "serving/ranking/sources/candidates.h"

namespace podium::serving {

/// One for all of the ranking's `top`s. If it has none, this proposes the catalogue.
std::shared_ptr<CandidateSource> MakeTopItems(const project::RankingSpec& spec,
                                              std::shared_ptr<RankingSql> sql);

Result<std::shared_ptr<CandidateSource>> MakeListedItems(const project::CandidateSpec& from,
                                                         std::shared_ptr<RankingSql> sql);

std::shared_ptr<CandidateSource> MakeQueryItems(const project::CandidateSpec& from,
                                                const std::string& ranking, Store& store);

Result<std::shared_ptr<CandidateSource>> MakeNearestItems(const project::RankingSpec& spec,
                                                          const project::CandidateSpec& nearest,
                                                          std::shared_ptr<RankingSql> sql);

inline bool IsSameForEveryone(const Scorer& scorer) {
  return !scorer.traits().reads_scope && !scorer.traits().reads_model;
}

/// The ranking's filter if it is the same for everyone, or else null. A source that proposes only
/// so many items chooses them among those that pass it.
std::unique_ptr<Scorer> MakeCommonFilter(const project::RankingSpec& spec, RankingSql& sql);

}  // namespace podium::serving
