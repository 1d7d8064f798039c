#pragma once

#include "base/result.h"
#include "project/project.h"
#include "project/yaml/yaml.h"

namespace podium::project {

/// Reads one item of `enrich`. `table` already has its columns, and the earlier items.
Result<EnrichSpec> ParseEnrich(const Yaml& entry, const SilverSpec& table);

/// Checks `enrich` against its source, which exists, and spells the columns as the source does.
Result<void> BindEnrich(EnrichSpec& enrich, const SilverSpec& table, const Project& project);

}  // namespace podium::project
