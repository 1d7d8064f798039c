#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "stages/step/context.h"
#include "stages/step/outcome.h"

namespace podium::step {

/// A table's layout from its settings. `time_column`, which may be empty, guides `partition: auto`.
lake::Layout LayoutFor(const project::TableSettings& settings, std::vector<sql::Column> columns,
                       std::string time_column);

/// The tables that are committed with a silver table: its quarantine, links and state.
std::vector<lake::TableName> SilverCompanions(const lake::TableName& table);

/// Checks a table's staged rows and, if they pass, commits it with the tables that belong to it.
Result<void> Publish(const Context& context, const project::TableSettings& settings,
                     lake::TableWriter& table, std::vector<lake::TableWriter*> companions,
                     Outcome& outcome);

/// For a table whose rows are up to date: runs checks that are new, and commits changed settings.
Result<void> Reconfirm(const Context& context, const project::TableSettings& settings,
                       const lake::Layout& layout, Outcome& outcome);

/// The run's clock when the table's rows last changed.
std::optional<Micros> LastChanged(const lake::Table& table);

}  // namespace podium::step
