#pragma once

// Which numbers a ranking gives to its trees. It follows from types alone, so a project can be
// checked before it has any rows.

#include <array>

#include "io/sql/engine.h"
#include "project/ranking.h"
#include "stages/learning/trees.h"

namespace podium::learning {

/// The inputs that `learn` adds between the signals and the planned ones.
inline constexpr auto kCatalogueInputs =
    std::to_array<std::string_view>({"attribute_match", "is_new"});

/// One of the inputs that a ranking's groups and `inputs` give.
struct PlannedInput {
  enum class Form {
    kMember,  ///< `side.member`.
    kCross,   ///< That map's value for `item.key`, or how often that list has it.
    kSql,
  };

  Input input;
  Form form = Form::kMember;
  std::string side;
  std::string member;
  std::string key;
  project::Sql sql;
};

/// The groups' values, then the crosses, then `inputs`. The ranking's SQL binds over `columns`,
/// which are all that it sees. kInvalidProject if two would have one name.
Result<std::vector<PlannedInput>> PlanInputs(sql::Engine& engine, const project::RankingSpec& spec,
                                             const std::vector<sql::Column>& columns);

/// What a ranking's trees get before the planned inputs.
std::vector<Input> LearnedInputs(const project::RankingSpec& spec);

/// The number that trees know a text by. Models store these, so it can never change.
double CategoryCode(std::string_view text);

/// The trees of a ranking's own `model`, and the place of each of their inputs.
struct OwnTrees {
  std::shared_ptr<const Trees> trees;
  std::vector<size_t> places;  ///< Among `available`.
};

/// kInvalidProject if the file is damaged, or its inputs are not among `available`.
Result<OwnTrees> OpenOwnTrees(const project::RankingSpec& spec, std::span<const Input> available);

}  // namespace podium::learning
