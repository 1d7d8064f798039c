#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "operations/run/report.h"
#include "stages/step/context.h"

namespace podium::operations {

/// Sets `staleness` on each table that breaks its `freshness` promise. A table is as fresh as its
/// newest event time before the run's clock or, with no time column, as its last change.
Result<void> CheckFreshness(const step::Context& context, std::vector<TableReport>& reports);

/// That time; nothing if the table has no data.
Result<std::optional<Micros>> NewestData(const step::Context& context, const lake::Table& table);

/// How data of this age breaks the promise; empty if it does not.
std::string Staleness(std::optional<Micros> age, Micros promise);

/// `3 hours`.
std::string Roughly(Micros span);

}  // namespace podium::operations
