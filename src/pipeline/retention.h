#pragma once

#include "pipeline/stages.h"

namespace podium::pipeline {

/// `RunNode`, and from scratch where the table would lack rows that its `retain` now keeps.
Result<void> RunAndRetain(const stage::Context& context, const project::Node& node,
                          const std::set<std::string>& mark_read, stage::Outcome& outcome);

/// Whether it is a silver table with rows whose bronze rows `retain` has dropped.
Result<bool> OutlivesBronze(const stage::Context& context, const lake::TableName& name);

}  // namespace podium::pipeline
