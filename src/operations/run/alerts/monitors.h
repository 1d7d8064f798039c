#pragma once

// Whether data is reaching the tables. These go by the present state of things, so they need no
// run, and they write nothing.

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "operations/run/report.h"
#include "stages/step/context.h"

namespace podium::operations {

/// Sets the `owner`, `staleness` and `outages` of a run's tables, and warns of any that it cannot.
void MonitorTables(const step::Context& context, RunReport& report);

/// A source's folders that have gone, or the deliveries that a silver table has refused.
Result<std::vector<Outage>> FindOutages(const step::Context& context, const lake::TableName& name);

/// The table's newest event time before the run's clock or, with no time column, its last change.
/// Nothing if it has no data.
Result<std::optional<Micros>> NewestData(const step::Context& context, const lake::Table& table);

/// How data of this age breaks the promise; empty if it does not.
std::string Staleness(std::optional<Micros> age, Micros promise);

/// `3 hours`.
std::string Roughly(Micros span);

}  // namespace podium::operations
