#pragma once

// The JSON that both the commands and the HTTP API give.

#include <vector>

#include "base/json.h"
#include "operations/reports/history.h"
#include "operations/reports/table_facts.h"
#include "operations/run/report.h"

namespace podium::operations {

/// An entry of `tables`.
Json SummaryJson(const TableFacts& table);

Json DescriptionJson(const TableFacts& table);
Json HistoryJson(const std::vector<HistoryEntry>& entries);
Json ErrorJson(const Error& error);

/// What a run did to one table.
Json TableReportJson(const TableReport& table);

}  // namespace podium::operations
