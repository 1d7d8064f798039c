#pragma once

#include "serving/ranking/scorer.h"

namespace podium::serving {

/// `sql` binds over `columns`, which are as `Inputs::Columns` gives them. `sandbox` outlives these.
std::unique_ptr<Scorer> MakeSqlScorer(Sandbox& sandbox, const std::string& sql,
                                      const std::vector<sql::Column>& columns);
std::unique_ptr<Selector> MakeSqlSelector(Sandbox& sandbox, const std::string& sql, sql::Type type,
                                          const std::vector<sql::Column>& columns);

}  // namespace podium::serving
