#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "stages/step/context.h"
#include "stages/step/outcome.h"

namespace podium::step {

/// How many of its failing rows a check shows.
inline constexpr int64_t kSampleRows = 3;

/// The result of a check that so many rows break, without samples. It has passed if none does.
CheckResult Violated(const std::string& name, int64_t rows);

/// Passed if `query` gives no rows; otherwise failed, with their count and a few of them.
Result<CheckResult> CountViolations(sql::Engine& engine, const std::string& name,
                                    const std::string& query);

/// A table's `checks`, after the uniqueness of its `key` if it is a model with one.
std::vector<project::Check> ChecksOf(const project::Project& project,
                                     const project::TableSettings& settings);

/// A query for the rows that break a check, in the table that the engine knows as `table`.
std::string ViolationsSql(const project::Check& check, const lake::TableName& table);

/// Whether the published rows went through this check, and none was accepted past it.
bool WasEnforced(const lake::Table& table, const project::Check& check);

/// Takes out of a table's properties that its rows went through any check, so that all run again.
void ForgetChecks(iceberg::Properties& properties);

/// Runs the table's checks on its staged rows, if a check or what it reads has changed, and adds
/// them to `outcome.checks`. kCheckFailed if any of those has failed and the run does not accept
/// the table.
Result<void> PassGates(const Context& context, const project::TableSettings& settings,
                       lake::TableWriter& table, const std::vector<lake::TableWriter*>& companions,
                       Outcome& outcome);

}  // namespace podium::step
