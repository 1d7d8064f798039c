#pragma once

#include "operations/run/stages.h"

namespace podium::operations {

/// `RunNode`, and from scratch where the table would lack rows that its `retain` now keeps.
Result<void> RunAndRetain(const step::Context& context, const project::Node& node,
                          const std::set<std::string>& mark_read, step::Outcome& outcome);

/// Whether it is a silver table with rows whose bronze rows `retain` has dropped.
Result<bool> OutlivesBronze(const step::Context& context, const lake::TableName& name);

}  // namespace podium::operations
