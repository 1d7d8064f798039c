#pragma once

// Each ranking's last definition that fitted the published groups. A server that starts while an
// edit does not fit them yet answers with these.

#include <map>
#include <string>

#include "project/spec.h"

namespace podium::serving {

using RankingSpecs = std::map<std::string, project::RankingSpec>;  ///< By name.

/// All that decides a ranking's answers.
std::string EncodeRanking(const project::RankingSpec& spec);

std::string EncodeRankings(const RankingSpecs& rankings);

/// None if the bytes are damaged.
RankingSpecs DecodeRankings(std::string_view bytes);

}  // namespace podium::serving
