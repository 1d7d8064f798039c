#pragma once

#include <set>

#include "backends/spark/cluster.h"
#include "stages/step/context.h"

namespace podium::spark {

/// Fails with kInvalidProject, naming each model and check of `tables` that Spark cannot run with
/// DuckDB's meaning. The cluster is attached, and has been told of each table's columns.
Result<void> CheckTranslation(const step::Context& context, Cluster& cluster,
                              const std::set<lake::TableName>& tables);

}  // namespace podium::spark
