#pragma once

// Between the engine's types and values and Iceberg's.

#include <string>
#include <vector>

#include "io/sql/vector.h"
#include "tables/iceberg/schema.h"

namespace podium::lake {

/// The Iceberg type that stores an engine type; its field ids are not yet assigned. What common
/// engines cannot read (UUIDs, times, intervals) is stored as text.
iceberg::Type StoredType(const sql::Type& type);

sql::Type EngineType(const iceberg::Type& type);
std::vector<sql::Column> EngineColumns(const iceberg::Schema& schema);

/// The columns as they read back from a table.
std::vector<sql::Column> AsStored(std::vector<sql::Column> columns);

/// A primitive value of a stored type.
iceberg::Literal ReadLiteral(const sql::Vector& vector, size_t row);

/// A primitive value that is not null, as text that the engine casts back to it.
std::string LiteralText(const iceberg::Type& type, const iceberg::Literal& value);

/// SQL for what a field reads as in the files that were written before it existed.
std::string DefaultSql(const iceberg::Field& field);

}  // namespace podium::lake
