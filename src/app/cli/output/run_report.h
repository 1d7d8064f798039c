#pragma once

#include "operations/run/report.h"

namespace podium::cli {

/// A run's summary, its notes and any trouble, on stderr.
void PrintOutcome(const operations::RunReport& report);

}  // namespace podium::cli
