#pragma once

#include <functional>

#include "io/sql/temp_table.h"
#include "stages/features/summary/shape.h"
#include "stages/step/context.h"

namespace podium::serving {

/// What an online store holds of one feature group at one moment.
struct GroupRecords {
  features::Shape shape;
  /// Gives `entity` and `record` for the `_entity`s in a relation, or for all without one.
  std::function<Result<sql::TempTable>(const sql::Relation& entities)> select;
};

/// By the group's name.
using FindRecords = std::function<Result<GroupRecords>(const std::string& group)>;

/// Those that the last run published, which servers read.
Result<GroupRecords> PublishedRecords(const step::Context& context, const std::string& group);

/// kNotFound unless the project has it.
Result<const project::FeatureSpec*> FindGroup(const project::Project& project,
                                              const std::string& name);

/// kUsage, with the names that there are, unless the project has it.
Result<const project::RankingSpec*> FindRanking(const project::Project& project,
                                                const std::string& name);

}  // namespace podium::serving
