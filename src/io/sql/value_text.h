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

/// Lines of CSV. Empty text is quoted, which tells it from null. With `escape_formulas`, text that
/// a spreadsheet would run starts with an apostrophe.
void AppendCsvHeader(std::string& out, const std::vector<Column>& columns, bool escape_formulas);
void AppendCsvRow(std::string& out, const Batch& batch, size_t row, bool escape_formulas);

}  // namespace podium::sql
