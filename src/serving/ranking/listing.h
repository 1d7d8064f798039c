#pragma once

#include "serving/ranking/pool.h"

namespace podium::serving {

/// Fills a list from an open `pool`: the best that `limit_per` allows, from further candidates
/// where rules leave too few, with the places that `explore` gives away.
Result<Ranking> MakeList(const RankingParts& parts, const RankingModel& model,
                         const RankRequest& request, CandidatePool& pool);

/// The candidates' `item`s.
std::vector<Entity> ItemsOf(std::span<const Candidate> candidates);

}  // namespace podium::serving
