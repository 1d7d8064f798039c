#pragma once

#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"
#include "project/ranking.h"
#include "stages/features/context/context_types.h"

namespace podium::features {

/// The members of `user` or `item` in a score: `id`, then the group's values, whose numbers are
/// doubles. The integers in a list and the keys of a map stay as they are, since they are ids.
std::vector<sql::Column> ScoreMembers(const sql::Column& entity,
                                      const std::vector<sql::Column>& values);

/// One of the structs that a ranking's SQL sees.
sql::Column SideOf(std::string name, std::vector<sql::Column> members);

/// The first sides: `item`, and `user` unless it has no members. Those of `with` follow them.
std::vector<sql::Column> ScoreInputs(std::vector<sql::Column> user, std::vector<sql::Column> item);

/// All that the SQL can name: the sides, `context` unless it has no fields, and `model`.
std::vector<sql::Column> AllColumns(std::vector<sql::Column> sides,
                                    const std::vector<ContextField>& context, bool has_model);

/// Checks that each of a ranking's expressions gives what its key needs, and gives the fields of
/// `context` that they name. Errors are kInvalidProject.
Result<std::vector<ContextField>> BindRanking(sql::Engine& engine, const project::RankingSpec& spec,
                                              const std::vector<sql::Column>& sides);

}  // namespace podium::features
