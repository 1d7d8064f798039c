#pragma once

#include <vector>

#include "base/result.h"
#include "operations/run/report.h"
#include "stages/step/context.h"

namespace podium::operations {

/// A source's folders that have gone, or the deliveries that a silver table has refused. It goes by
/// the present state of things, so it needs no run. Writes nothing.
Result<std::vector<Outage>> FindOutages(const step::Context& context, const lake::TableName& name);

}  // namespace podium::operations
