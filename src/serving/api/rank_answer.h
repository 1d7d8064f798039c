#pragma once

#include "serving/api/rank_query.h"
#include "serving/ranking/directory.h"

namespace podium::serving {

/// What `/v1/rank` answers.
struct RankAnswer {
  const RankQuery& query;
  const Directory::RankingEntry& entry;  ///< It has a ranker.
  const Ranking& ranking;
  std::string_view request_id;
  bool is_variant = false;

  /// kUsage if it would be too long.
  [[nodiscard]] Result<std::string> ToJson() const;
};

}  // namespace podium::serving
