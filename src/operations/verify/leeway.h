#pragma once

#include <string>

#include "base/result.h"
#include "stages/step/context.h"

namespace podium::operations {

/// How far two right computations of one table may differ. A sum of floating-point numbers depends
/// on the order of its terms, which SQL leaves open.
struct Leeway {
  /// As a share of a value. It grows with the rows that may have been added up.
  double relative = 0;

  /// Where terms may cancel, the error goes by their size and not by the result's.
  double absolute = 0;

  /// A function of the table's SQL, or of a model before it, that may differ by more; or empty.
  std::string open_function;
};

/// From the SQL of the node and of all before it, and from the tables that those read.
Result<Leeway> LeewayOf(const step::Context& context, const project::Node& node);

}  // namespace podium::operations
