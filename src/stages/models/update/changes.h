#pragma once

#include <map>
#include <string>

#include "stages/models/update/workspace.h"
#include "tables/lake/changes.h"

namespace podium::models {

/// What has happened since a model's rows were made.
struct InputChanges {
  std::map<lake::TableName, lake::Changes> tables;
  std::string then;  ///< The clock of that time, as SQL; empty if it has not moved for this model.
};

/// Brings the state up to date, without committing it, and gives the weighted changes to the root's
/// rows. No relation if there are surely none.
Result<sql::Relation> FollowChanges(Workspace& work, const InputChanges& inputs);

}  // namespace podium::models
