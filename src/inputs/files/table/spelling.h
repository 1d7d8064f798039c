#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "inputs/files/read_options.h"
#include "inputs/values/dialect.h"

namespace podium::files {

/// The decimal mark that a table's format suggests.
enum class DecimalHabit {
  kNone,
  kPoint,         ///< Holds unless a cell speaks against it.
  kPerhapsComma,  ///< Never holds without proof.
};

/// Gives the next row's cells, or false at the end.
using NextCells = std::function<Result<bool>(std::vector<std::string_view>& cells)>;

/// Finds a table's date order and decimal mark, where the options do not set them. Reads the
/// first rows, and goes on for as long as there are ambiguous cells and nothing to settle them.
Result<values::Dialect> DetectSpelling(const NextCells& next, DecimalHabit habit,
                                       const ReadOptions& options);

/// Whether the cell is a number, under either decimal mark.
bool IsNumberCell(std::string_view cell);

}  // namespace podium::files
