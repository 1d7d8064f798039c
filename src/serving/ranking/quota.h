#pragma once

#include <unordered_map>

#include "serving/ranking/parts.h"

namespace podium::serving {

/// Holds one list to a ranking's `limit_per`. A null is not limited, and each element of a list
/// counts.
class Quota {
 public:
  /// What an item takes: the place of a limit, and a value of it as bytes.
  using Claims = std::vector<std::pair<size_t, std::string>>;

  static Result<std::vector<Claims>> ClaimsOf(const RankingParts& parts, const Scope& scope,
                                              std::span<const Entity> items);

  explicit Quota(std::span<const project::LimitSpec> limits)
      : limits_(limits), taken_(limits.size()) {}

  /// False, and takes nothing, if the list has no room for them.
  bool Take(const Claims& claims);

 private:
  std::span<const project::LimitSpec> limits_;
  std::vector<std::unordered_map<std::string, int64_t>> taken_;
};

}  // namespace podium::serving
