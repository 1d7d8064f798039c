#pragma once

#include <string>
#include <vector>

#include "operations/run/session.h"
#include "stages/models/explain.h"

namespace podium::operations {

struct Explained {
  lake::TableName table;
  std::string plan;  ///< `update`, `rebuild` or `view`.
  models::Explanation explanation;
};

/// How the table follows changes; each model, if `table` is empty. Writes nothing.
Result<std::vector<Explained>> Explain(Session& session, const std::string& table);

}  // namespace podium::operations
