#pragma once

// Results as lines of CSV. Empty text is quoted, which tells it from null. With `escape_formulas`,
// text that a spreadsheet would run starts with an apostrophe.

#include <string>
#include <vector>

#include "io/sql/vector.h"

namespace podium::sql {

void AppendCsvHeader(std::string& out, const std::vector<Column>& columns, bool escape_formulas);
void AppendCsvRow(std::string& out, const Batch& batch, size_t row, bool escape_formulas);

}  // namespace podium::sql
