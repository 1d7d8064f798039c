#pragma once

#include "base/result.h"
#include "project/spec.h"
#include "project/yaml/fields.h"

namespace podium::project {

/// Reads an entry of `silver:` that has no model. References to other tables are not checked.
Result<SilverSpec> ParseSilver(const Yaml& entry);

/// The declared column that `name` means, ignoring case. Never null.
Result<const ColumnSpec*> ResolveColumn(const SilverSpec& spec, const ColumnRef& name);

/// Every column that the table has: declared, added by identity or history, and enriched.
Names AllColumnNames(const SilverSpec& spec);

}  // namespace podium::project
