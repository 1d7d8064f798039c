#pragma once

// `health` goes by each table's latest row in `meta.runs`, so the run that ends a trouble must be
// logged, however little it does. The log's progress lists the tables whose latest row tells of
// one.

#include "operations/run/report.h"
#include "tables/lake/lake.h"

namespace podium::operations {

/// Whether a table's trouble has begun or ended since it was last logged.
bool ChangesWhoIsInTrouble(lake::Lake& lake, const RunReport& report);

/// Adds the list to the progress with which `report` is logged.
void ListTroubles(lake::Lake& lake, const RunReport& report, lake::Progress& progress);

}  // namespace podium::operations
