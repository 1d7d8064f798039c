#pragma once

#include <string>
#include <vector>

#include "io/sql/vector.h"

namespace podium::sql {

/// Appends a value that is not null as a person reads it: instants in ISO 8601 with `Z`, blobs
/// with `\xNN` for what is not printable ASCII, lists, maps and structs as JSON.
void AppendText(std::string& out, const Vector& vector, size_t row);

/// Appends a value as JSON: decimals are exact numbers, maps are objects, and NaN and the
/// infinities, which JSON lacks, are strings.
void AppendJson(std::string& out, const Vector& vector, size_t row);

struct Value;
void AppendJson(std::string& out, const Value& value, const Type& type);

/// Appends a row as a JSON object.
void AppendJsonRow(std::string& out, const std::vector<Column>& columns, const Batch& batch,
                   size_t row);

}  // namespace podium::sql
