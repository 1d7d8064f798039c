#pragma once

#include "serving/training/exports/spool.h"
#include "stages/step/context.h"

namespace podium::serving {

struct BulkRequest {
  sql::Relation users;  ///< In order.
  std::string column;   ///< Of their ids; empty for the only or the usual one.
  size_t k = 10;
  /// Computes the feature groups as of `context.now`, and does not read the published ones.
  bool is_as_of = false;
};

/// Each user's list as a server would give it, with the model in service: `user_id`, `rank`,
/// `item_id`, `score`, `reason` and the `return` values. A user who is named twice gets one.
Result<Export> ExportLists(const step::Context& context, const project::RankingSpec& spec,
                           const BulkRequest& request);

}  // namespace podium::serving
