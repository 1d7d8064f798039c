#pragma once

#include "operations/forget/erasure.h"

namespace podium::operations {

/// Takes what came from their records out of a table that no run has rebuilt: one that is
/// blocked, held, failing or no longer declared. No newer data gets in. Where it cannot tell what
/// came from them, it follows `ForgetOptions::unclear`.
///
/// For a feature group of the project, `name` is its realtime table and stands for all of them.
Result<void> EraseFromStaleTable(Erasure& erasure, const lake::TableName& name);

}  // namespace podium::operations
