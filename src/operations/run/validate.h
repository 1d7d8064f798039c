#pragma once

#include "base/result.h"
#include "stages/step/context.h"

namespace podium::operations {

/// Binds all of the project's SQL against the columns that its tables will have, so that a mistake
/// is found before anything is written. Errors are kInvalidProject.
///
/// SQL that reads a table under `on_new_field: add` may name a column that is yet to arrive. If it
/// does not bind, it is left for the run to judge.
Result<void> Validate(const step::Context& context);

/// Whether a model reads a table that is not the project's, which may change at any time.
bool ReadsOthersTables(const project::ModelSpec& model);

/// Aggregates and rankings read a copied column as it is stored. Where that is text, as for an
/// INTERVAL or an enum, comparing it could give a wrong result, so that is refused. So is `min` or
/// `max` of an expression of such a type.
/// The engine must know the tables that the group or the ranking's groups copy from, at any remove.
Result<void> RefuseTextOrder(sql::Engine& engine, const project::Project& project,
                             const project::FeatureSpec& group);
Result<void> RefuseTextOrder(sql::Engine& engine, const project::Project& project,
                             const project::RankingSpec& ranking);

/// Whether a server that started with `before` can take up an edited project.
Result<void> CheckSamePlaces(const project::Settings& before, const project::Settings& after);

}  // namespace podium::operations
