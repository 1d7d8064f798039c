#pragma once

// Each ranking's last definition that fitted the published groups. A server that starts while an
// edit does not fit them yet answers with these.

#include <map>
#include <string>

#include "base/result.h"
#include "project/spec.h"

namespace podium::serving {

using RankingSpecs = std::map<std::string, project::RankingSpec>;  ///< By name.

/// All that decides a ranking's answers.
std::string EncodeRanking(const project::RankingSpec& spec);

std::string EncodeRankings(const RankingSpecs& rankings);

/// None if the bytes are damaged.
RankingSpecs DecodeRankings(std::string_view bytes);

/// These keep the bytes in a project's state folder. They are empty if none can be read.
std::string ReadSavedRankings(const std::string& state_folder);
Result<void> SaveRankings(const std::string& state_folder, std::string_view bytes);

}  // namespace podium::serving
