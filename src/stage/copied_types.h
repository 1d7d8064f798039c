#pragma once

#include <vector>

#include "base/result.h"
#include "stage/context.h"

namespace podium::stage {

/// Gives the columns that `enrich` or `attributes` copied into the `staged` tables of `node` the
/// `lake::DeclaredTypes` that they have at their source. Null writers are skipped.
Result<void> DeclareCopiedTypes(const Context& context, const lake::TableName& node,
                                const std::vector<lake::TableWriter*>& staged);

}  // namespace podium::stage
