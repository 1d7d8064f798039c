#pragma once

#include <set>

#include "backends/spark/executor.h"
#include "stages/step/context.h"

namespace podium::spark {

/// Fails with kInvalidProject, naming each model and check of `tables` that Spark cannot run with
/// DuckDB's meaning. The engine has `executor`, which has been told of each table's columns.
Result<void> CheckTranslation(const step::Context& context, SparkExecutor& executor,
                              const std::set<lake::TableName>& tables);

}  // namespace podium::spark
