#pragma once

#include <span>
#include <string>
#include <string_view>

#include "tables/iceberg/schema.h"

/// Avro schemas as JSON text, with the ids that Iceberg readers go by.
namespace podium::iceberg::avro {

/// The record `name` with these fields. An optional field is a union of null and its type, and a
/// map is an array of key-value records.
std::string RecordSchema(std::string_view name, std::span<const Field> fields);

/// The size of the fixed that holds a decimal.
int DecimalBytes(int precision);

}  // namespace podium::iceberg::avro
