#pragma once

// Between the engine's types and values and Iceberg's.

#include <vector>

#include "engine/vector.h"
#include "iceberg/schema.h"

namespace podium::lake {

/// The Iceberg type that stores an engine type; its field ids are not yet assigned. What common
/// engines cannot read (UUIDs, times, intervals) is stored as text.
iceberg::Type StoredType(const engine::Type& type);

engine::Type EngineType(const iceberg::Type& type);
std::vector<engine::Column> EngineColumns(const iceberg::Schema& schema);

/// The columns as they read back from a table.
std::vector<engine::Column> AsStored(std::vector<engine::Column> columns);

/// A primitive value of a stored type.
iceberg::Literal ReadLiteral(const engine::Vector& vector, size_t row);

}  // namespace podium::lake
