#pragma once

#include <string>

#include "tables/iceberg/schema.h"

namespace podium::lake {

/// A primitive value that is not null, as text that the engine casts back to it.
std::string LiteralText(const iceberg::Type& type, const iceberg::Literal& value);

/// SQL for what a field reads as in the files that were written before it existed.
std::string DefaultSql(const iceberg::Field& field);

}  // namespace podium::lake
