#pragma once

#include <string>

#include "tables/iceberg/schema.h"
#include "tables/lake/slice.h"

namespace podium::formats::delta {

/// A file's Iceberg counts and bounds as Delta's `stats`. What Delta's readers might take for a
/// narrower range is left out.
std::string StatsJson(const iceberg::Schema& schema, const lake::Slice& slice);

}  // namespace podium::formats::delta
