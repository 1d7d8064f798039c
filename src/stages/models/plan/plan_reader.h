#pragma once

#include <expected>
#include <map>
#include <string>
#include <vector>

#include "io/sql/type.h"
#include "stages/models/plan/plan.h"

namespace podium::models {

struct StandInTable {
  iceberg::TableName name;
  std::vector<sql::Column> columns;
};

/// Reads DuckDB's bound plan of a query over `sql::StandIn`s, which `tables` has by their markers.
/// `clock` is the text of the instant that stands for the run's clock; empty if none does.
std::expected<Plan, Obstacle> ReadPlan(const std::string& json,
                                       const std::map<std::string, StandInTable>& tables,
                                       const std::string& clock);

}  // namespace podium::models
