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

/// The part of a query at which the proof fails.
enum class Obstacle {
  kOutputColumn,  ///< It is not the day or the value of the input's column.
  kGroupBy,
  kGroupingSets,
  kTotal,  ///< An aggregate with no groups, as most scalar subqueries are.
  kWindow,
  kDistinct,
  kLimit,
  kSample,
  kJoin,
  kSubquery,
  kSetOperation,
  kRecursion,
  kUnrepeatable,  ///< Such as `random()`.
  kUnknown,       ///< A step that is not understood, or a query that has no plan.
};

/// Nothing if the relation `rows` is local to `grain` of `input`. The engine must know the other
/// tables that it names, which are taken not to change. Afterwards it must be told `input` anew.
Result<std::optional<Obstacle>> FindObstacle(sql::Engine& engine, const std::string& rows,
                                             const lake::Table& input, const Grain& grain);

/// For a person, as in "its LIMIT counts rows across days".
std::string Explain(Obstacle obstacle, const Grain& grain);

}  // namespace podium::models
