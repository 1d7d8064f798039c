#pragma once

// A column that `enrich` or `attributes` copies keeps the `lake::DeclaredTypes` of its source.

#include <vector>

#include "base/result.h"
#include "lake/declared_types.h"
#include "stage/context.h"

namespace podium::stage {

/// Those of a silver table's or a feature group's copies. The engine must know their sources.
Result<lake::DeclaredTypes> CopiedTypes(engine::Engine& engine, const project::Project& project,
                                        const lake::TableName& node);

/// Records them in a staged table, and in those of its `companions` that are in its layer.
Result<void> DeclareCopiedTypes(const Context& context, lake::TableWriter& table,
                                std::vector<lake::TableWriter*> companions);

/// An expression over a group's stored `values`, made to see its attributes with those types. The
/// engine must know their sources.
Result<project::Sql> WithAttributeTypes(engine::Engine& engine, const project::FeatureSpec& group,
                                        const std::vector<engine::Column>& values,
                                        project::Sql expression);

}  // namespace podium::stage
