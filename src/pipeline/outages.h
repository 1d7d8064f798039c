#pragma once

#include <vector>

#include "base/result.h"
#include "pipeline/report.h"
#include "stage/context.h"

namespace podium::pipeline {

/// A source's folders that have gone, or the deliveries that a silver table has refused. It goes by
/// the present state of things, so it needs no run. Writes nothing.
Result<std::vector<Outage>> FindOutages(const stage::Context& context, const lake::TableName& name);

}  // namespace podium::pipeline
