#pragma once

#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"
#include "project/ranking.h"

namespace podium::features {

/// The members of `user` or `item` in a score: `id`, then the group's values, whose numbers are
/// doubles. The integers in a list and the keys of a map stay as they are, since they are ids.
std::vector<sql::Column> ScoreMembers(const sql::Column& entity,
                                      const std::vector<sql::Column>& values);

/// The two struct columns that a score sees. `user` is left out if it has no members.
std::vector<sql::Column> ScoreInputs(std::vector<sql::Column> user, std::vector<sql::Column> item);

/// Whether the score is a number and the filter a predicate. Errors are kInvalidProject.
Result<void> BindRanking(sql::Engine& engine, const project::RankingSpec& spec,
                         const std::vector<sql::Column>& inputs);

}  // namespace podium::features
