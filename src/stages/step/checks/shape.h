#pragma once

// What a check's syntax proves about the rows that can change its result.

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"
#include "io/sql/engine.h"
#include "project/spec.h"

namespace podium::step {

struct CheckShape {
  enum class Scope {
    kTable,  ///< Nothing is proved.
    kRow,    ///< Each failing row comes from one row of the table, whatever its other rows are.
    kGroup,  ///< Each comes from the rows that share a value of `group`. It reads no other table.
  };

  Scope scope = Scope::kTable;
  std::vector<std::string> group;  ///< Names, which need not all be columns.

  /// Whether a row that passes still does when the other tables gain rows, as with
  /// `id IN (SELECT …)`. It then reads only those of their columns that are among `words`.
  bool survives_growth = false;
  std::set<std::string> words;  ///< In lower case.

  /// Names that it compares with `=` or `IN`: a guess at how its rows refer to other tables.
  std::vector<std::pair<std::string, std::string>> equated;
};

/// A check that reads the clock, or whose result may vary by chance, has the scope of the table.
Result<CheckShape> ShapeOf(sql::Engine& engine, const project::Check& check,
                           const project::TableName& table);

}  // namespace podium::step
