#pragma once

// The steps of DuckDB's plans that become windows. Where the SQL leaves the order of two rows open
// and the result shows it, a hash of the row decides, so that an update and a rebuild agree.

#include "stages/models/plan/builder.h"

namespace podium::models {

/// It gives its input's columns, and then its windows'.
StepRows ReadWindows(Builder& builder, const iceberg::Json& step, StepRows input);

StepRows ReadDistinctOn(Builder& builder, const iceberg::Json& step, StepRows input);

std::vector<Ordering> ReadOrder(Builder& builder, const iceberg::Json& orders, StepRows& input);

}  // namespace podium::models
