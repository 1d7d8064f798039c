#pragma once

// The tests that `verify` runs. Each gives nothing where it does not apply, and leaves the
// finding's table and test for the caller to name.

#include <optional>

#include "base/result.h"
#include "operations/run/stages.h"
#include "operations/verify/verify.h"

namespace podium::operations {

using TestResult = Result<std::optional<Finding>>;

inline Finding Broken(std::string detail) {
  return {.status = Finding::Status::kBroken, .detail = std::move(detail)};
}

/// Gives a finding only if one of the table's current files is missing or damaged.
TestResult TestFilesOf(lake::Lake& lake, const lake::TableName& name);

/// Every file of a bronze table can be read, and it holds each record that was ingested, once.
TestResult TestBronze(const step::Context& context, const lake::TableName& name);

/// Every bronze row is in silver or quarantine, or was excluded, filtered or superseded.
/// `rebuilt` are the counts of a rebuild.
TestResult AccountForRows(const step::Context& context, const project::SilverSpec& spec,
                          const step::RowCounts& rebuilt);

/// The published table has the rebuilt one's columns and rows, within the node's `Leeway`.
TestResult CompareTables(const step::Context& published, lake::Lake& rebuilt,
                         const project::Node& node, const Output& output);

/// The published rows pass the table's checks, but for those that were accepted.
TestResult TestChecks(const step::Context& context, const project::Node& node);

}  // namespace podium::operations
