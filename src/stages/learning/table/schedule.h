#pragma once

// When a ranking is trained. All of this reads only metadata that a run has loaded anyway.

#include <set>

#include "stages/learning/table/stored_model.h"
#include "stages/step/context.h"

namespace podium::learning {

/// The ranking with `learn` whose model this table holds; null if there is none.
const project::RankingSpec* FindLearner(const project::Project& project,
                                        const lake::TableName& table);

/// The nodes that a ranking needs: the table that it learns from, and its feature groups.
std::set<lake::TableName> NodesReadBy(const project::Project& project,
                                      const project::RankingSpec& spec);

/// What a training would start from now.
Result<Basis> CurrentBasis(const step::Context& context, const project::RankingSpec& spec);

/// How a ranking's model stands.
struct Assessment {
  Basis basis;
  std::optional<StoredModel> stored;  ///< Nothing if there is none, or it is damaged.
  std::optional<Error> damage;
  std::optional<int64_t> held_at;
  std::string why_due;  ///< Empty if it needs no training. A hold does not count here.
  /// Whether a new model must do as well as the stored one. One that is popularity, is of another
  /// definition or knows the future is no measure.
  bool is_rival = false;
};

/// With `will_change`, as if the ranking's tables had new rows.
Result<Assessment> Assess(const step::Context& context, const project::RankingSpec& spec,
                          bool will_change = false);

}  // namespace podium::learning
