#pragma once

#include "base/result.h"
#include "project/project.h"
#include "project/yaml/yaml.h"

namespace podium::project {

/// The largest catalogue that is ranked whole, and the greatest `n` in `candidates`.
inline constexpr int64_t kMostCandidates = 100'000;

/// Whether a ranking's expression reads `user`.
bool MentionsUser(sql::Engine& engine, std::string_view expression);

/// `project` has its feature groups already.
Result<RankingSpec> ParseRanking(const Yaml& entry, const Project& project, sql::Engine& engine);

}  // namespace podium::project
