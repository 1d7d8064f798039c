#pragma once

// Which snapshots a table still needs.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "operations/upkeep/revision.h"
#include "project/project.h"
#include "tables/lake/lake.h"

namespace podium::upkeep {

inline constexpr Micros kDefaultSnapshotAge = 7 * kDay;

/// The versions of other tables that those among `tables` were last made from.
class Followers {
 public:
  Followers(const project::Project& project, const std::vector<lake::TablePtr>& tables);

  /// The snapshots of `table` from which they will ask for its changes. Those that are older than
  /// a week are left out: a rebuild is then no dearer than keeping their files.
  [[nodiscard]] std::vector<const iceberg::Snapshot*> SnapshotsInUse(
      const lake::Table& table) const;

 private:
  std::map<lake::TableName, std::set<std::string>> seen_;
};

/// Whether a table that follows the changes of `input` is unreadable, so that nobody knows which
/// snapshot it needs.
bool HasUnreadableReader(const project::Project& project, const Inventory& inventory,
                         const lake::TableName& input);

/// The value of `kKeptAlsoProperty` that saves them from the limit on a table's snapshots.
/// It names only those that are getting near that limit.
std::string SnapshotsToPin(const lake::Table& table,
                           const std::vector<const iceberg::Snapshot*>& in_use);

/// The snapshots that were not current at any time in the last `age`, are not in use and have no
/// tag or branch. With an age of zero the current one is among them, unless it is the only one.
std::set<int64_t> ExpiredSnapshots(const lake::Table& table, Micros age,
                                   const std::vector<const iceberg::Snapshot*>& in_use);

}  // namespace podium::upkeep
