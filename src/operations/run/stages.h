#pragma once

// Hands each kind of node to its stage.

#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "stages/step/context.h"
#include "stages/step/outcome.h"

namespace podium::operations {

using ColumnsByTable = std::map<lake::TableName, std::vector<sql::Column>>;

/// The columns of each table of the node that others may read. Reads no rows: the engine knows
/// the tables of `upstream` as empty views.
Result<ColumnsByTable> BindNode(const step::Context& context, const project::Node& node,
                                const ColumnsByTable& upstream);

/// What the node needs if its inputs stay as they are. Writes nothing.
Result<step::Work> PlanNode(const step::Context& context, const project::Node& node);

/// Brings the node's tables up to date, from scratch if they lack rows that `retain` now keeps.
Result<void> RunNode(const step::Context& context, const project::Node& node,
                     step::Outcome& outcome);

/// A table that a rebuild must give again, but for the columns that record when work was done.
struct Output {
  lake::TableName name;
  std::vector<std::string> incidental_columns;
};

/// The tables that the node may store.
std::vector<Output> OutputsOf(const project::Project& project, const project::Node& node);

/// `source`, `table`, `model`, `view` or `features`.
std::string KindOf(const project::Project& project, const project::Node& node);

}  // namespace podium::operations
