#pragma once

// Reads `ranking` and `experiments` in podium.yaml.

#include <string>
#include <vector>

#include "project/project.h"
#include "project/yaml/fields.h"

namespace podium::project {

/// The source to which servers write what rankings have answered.
inline constexpr const char* kImpressions = "impressions";

/// Adds both to `project`, which has its tables already, with the history groups and the source
/// that they need.
Result<void> ReadRankings(const Yaml& root, Project& project, sql::Engine& engine);

/// The `model` files that podium.yaml names, as far as it can be read. It needs no engine.
std::vector<std::string> ModelFilesOf(const std::string& folder);

// For `ReadRankings`.

Result<RankingSpec> ParseRanking(const Yaml& entry, const Project& project, sql::Engine& engine);
Result<CandidateSpec> ParseCandidates(const Yaml& entry, sql::Engine& engine);
Result<LearnSpec> ParseLearn(const Yaml& value, const Project& project, sql::Engine& engine);
Result<ModelFile> ReadModelFile(const Yaml& value, const Project& project);

/// `project` has its rankings already.
Result<ExperimentSpec> ParseExperiment(const Yaml& entry, const Project& project,
                                       sql::Engine& engine);

/// Adds to `inputs` each map or list of the user's, or of a `with` group's, that is made from the
/// same column as the item's id or one of its attributes.
void AddCrosses(const Project& project, RankingSpec& spec);

/// Sets each `LearnSpec::history`, and adds those groups.
void AddHistoryGroups(Project& project);

/// Whether the entry's key can follow `/v1/rank/`. `what` is "a ranking" or "an experiment".
Result<void> CheckUrlName(const Yaml& entry, std::string_view what);

/// One expression, with no subquery, that does not read the clock.
Result<Sql> RankingExpressionOf(const Yaml& value, sql::Engine& engine);
Result<void> CheckRankingExpression(const Sql& sql, std::string_view key, sql::Engine& engine);

/// A whole number from 1 to `kMostCandidates`.
Result<int64_t> ItemCountOf(const Yaml& value);

/// `0.05` or `5%`. Nothing unless it is finite and at least 0.
std::optional<double> ParseShare(std::string_view text);

}  // namespace podium::project
