#pragma once

// A column that `enrich` or `attributes` copies keeps the `lake::DeclaredTypes` of its source, and
// a feature group's `sql` or `last` value keeps a type whose text has another order.

#include <vector>

#include "base/result.h"
#include "stages/step/context.h"
#include "tables/lake/types/declared_types.h"

namespace podium::step {

/// Those of a silver table or a feature group; a group's `sql` values count if they are among its
/// stored `columns`. The engine must know the copies' sources.
Result<lake::DeclaredTypes> CopiedTypes(sql::Engine& engine, const project::Project& project,
                                        const lake::TableName& node,
                                        const std::vector<sql::Column>& columns);

/// Records them in a staged table, and in those of its `companions` that are in its layer.
Result<void> DeclareCopiedTypes(const Context& context, lake::TableWriter& table,
                                std::vector<lake::TableWriter*> companions);

/// Whether a `sql` value may read a `last` one, whose type comes from the group's source.
bool ReadsSourceTypes(const project::FeatureSpec& group);

/// An expression over a group's stored `values`, made to see them with those types. The engine
/// must know the attributes' sources and, if `ReadsSourceTypes`, the group's.
Result<project::Sql> WithAttributeTypes(sql::Engine& engine, const project::FeatureSpec& group,
                                        const std::vector<sql::Column>& values,
                                        project::Sql expression);

}  // namespace podium::step
