#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/result.h"
#include "operations/run/session.h"

namespace podium::operations {

using TableSet = std::set<lake::TableName>;

/// Everything that `table` is made from, or that is made from it, at any distance, less itself.
TableSet Upstream(const project::Project& project, const lake::TableName& table);
TableSet Downstream(const project::Project& project, const lake::TableName& table);

/// The node that stores a table, as silver's stores its quarantine. kUsage if there is none.
Result<const project::Node*> NodeOf(const Session& session, const std::string& typed);

/// The nodes that `selectors` name: `TABLE` alone, `+TABLE` with its upstream, `TABLE+` with its
/// downstream, or a layer such as `gold`. None selects all. Inputs that have never been built are
/// added.
Result<TableSet> Select(const Session& session, const std::vector<std::string>& selectors);

/// The tables of rankings' models that they name. They must have passed `Select`.
TableSet SelectModels(const Session& session, const std::vector<std::string>& selectors);

}  // namespace podium::operations
