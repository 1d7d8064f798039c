#pragma once

#include "inputs/streams/source.h"
#include "project/yaml/yaml.h"

namespace podium::kafka {

/// Reads a bronze table's `kafka` block.
Result<streams::SourceSettings> ParseSettings(const project::Yaml& block);

}  // namespace podium::kafka
