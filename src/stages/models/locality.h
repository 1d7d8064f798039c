#pragma once

// Proves from DuckDB's plan that a query is local to a grain, which is the UTC day or the value of
// one column of one input: the output rows of any day or value depend only on the input rows that
// have it. Recomputing some days or values then gives what a rebuild would. Null is one more value.
//
// Only plan steps and expressions that are known to keep this pass.

#include <optional>
#include <string>

#include "base/result.h"
#include "tables/lake/table.h"

namespace podium::models {

struct Grain {
  enum class Kind { kDay, kKey };

  Kind kind = Kind::kDay;
  std::string input_column;
  std::string output_column;
};

/// Why `rows` are not local to `grain` of `input`, as in "a LIMIT or OFFSET counts all rows";
/// nothing if they are. The engine must know the other tables that they name, which are taken not
/// to change. Afterwards it must be told `input` anew.
Result<std::optional<std::string>> FindObstacle(sql::Engine& engine, const sql::Relation& rows,
                                                const lake::Table& input, const Grain& grain);

}  // namespace podium::models
