#include "io/sql/analysis/stand_in.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::sql {

Relation StandIn(const std::string& marker, const std::vector<Column>& columns) {
  std::vector<std::string> values = {QuoteText(marker)};
  std::vector<std::string> outputs;
  for (const Column& column : columns) {
    outputs.push_back(Format("column{} AS {}", values.size(), QuoteName(column.name)));
    values.push_back("NULL::" + column.type.ToSql());
  }
  return PODIUM_RELATION("SELECT {outputs} FROM repeat_row({values}, num_rows = 1000000)",
                         Join(outputs, ", "), Join(values, ", "));
}

}  // namespace podium::sql
