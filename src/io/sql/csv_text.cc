#include "io/sql/csv_text.h"

#include "base/text.h"
#include "io/sql/value_text.h"

namespace podium::sql {
namespace {

void AppendCell(std::string& line, std::string text, bool escapes_formula) {
  if (escapes_formula && !text.empty() && std::string_view("=+-@\t\r").contains(text[0])) {
    text.insert(0, "'");
  }
  const bool needs_quotes = text.empty() || text.find_first_of(",\"\r\n") != std::string::npos;
  line += needs_quotes ? '"' + ReplaceAll(text, "\"", "\"\"") + '"' : text;
}

}  // namespace

void AppendCsvHeader(std::string& out, const std::vector<Column>& columns, bool escape_formulas) {
  for (size_t i = 0; i < columns.size(); ++i) {
    if (i > 0) out += ',';
    AppendCell(out, columns[i].name, escape_formulas);
  }
  out += '\n';
}

void AppendCsvRow(std::string& out, const Batch& batch, size_t row, bool escape_formulas) {
  for (size_t i = 0; i < batch.columns(); ++i) {
    if (i > 0) out += ',';
    if (batch[i].IsNull(row)) continue;
    std::string text;
    AppendText(text, batch[i], row);
    AppendCell(out, std::move(text), escape_formulas && !IsNumber(batch[i].type().kind));
  }
  out += '\n';
}

}  // namespace podium::sql
