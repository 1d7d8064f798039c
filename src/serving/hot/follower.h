#pragma once

#include <set>

#include "serving/hot/feed.h"
#include "serving/hot/key_follower.h"
#include "stages/step/context.h"

namespace podium::serving {

/// What a feed needs after a lake cycle.
struct FeedUpdate {
  FeedState state;
  std::vector<Delta> lookups;  ///< For the intake's.
};

/// Reads from the lake what one silver table's feed works with. It remembers what it has given, so
/// each update must be applied. One thread at a time.
class Follower {
 public:
  /// Nothing if the table has no hot path now: it has no stream or no feature group, keeps history,
  /// or is not in the lake as the project defines it. `unpublished` and held tables take no hot
  /// events.
  [[nodiscard]] Result<std::optional<FeedUpdate>> Follow(
      const step::Context& context, const project::SilverSpec& spec,
      const std::set<lake::TableName>& unpublished, const Clock& clock);

 private:
  Result<void> Restart(const step::Context& context, const project::SilverSpec& spec);
  Result<void> FollowKeys(const step::Context& context, const project::SilverSpec& spec,
                          const lake::Table& table);
  Result<void> FollowErasures(const step::Context& context, const project::BronzeSpec& source);
  Result<void> FollowGroups(const step::Context& context, const lake::Table& table,
                            const std::set<lake::TableName>& unpublished);

  std::string definitions_;  ///< Of the table and its groups, as the lake had them for the intake.
  FeedState state_;
  std::string table_version_;
  KeyFollower keys_;
  KeyFollower deleted_keys_;
  std::vector<std::string> lookup_versions_;
  std::vector<std::string>
      group_inputs_;  ///< The table's version that each group was last made from.
};

}  // namespace podium::serving
