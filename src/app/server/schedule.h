#pragma once

#include <map>
#include <set>

#include "base/time.h"
#include "operations/run/lineage.h"
#include "project/project.h"

namespace podium::server {

/// Says which tables a server refreshes when. Times are those of any steady clock.
class Schedule {
 public:
  /// Even with no new input a table is looked at this often: the clock and other engines change
  /// things too.
  static constexpr Micros kMostIdleTime = kMinute;

  /// All are due at once. A table without `every` takes `interval`, or the shorter period of a
  /// table that reads it.
  Schedule(const project::Project& project, Micros interval);

  [[nodiscard]] Micros NextTime() const;

  /// The table's input may have changed.
  void Touch(const lake::TableName& table);
  void TouchAll();

  /// Makes the table due at once, with those that read it.
  void MakeDue(const lake::TableName& table);

  /// Starts the next period of the tables that are due. Gives those that should run: none if none
  /// can have changed. A table stays out while one that it reads is `stopped` and not due.
  /// Impressions alone bring only the tables that are made from them.
  [[nodiscard]] operations::TableSet TakeDue(Micros now, const operations::TableSet& stopped);

  /// False if they are only the log of impressions, or none.
  [[nodiscard]] bool AffectsServing(const operations::TableSet& tables) const;

 private:
  struct Entry {
    Micros period = 0;
    operations::TableSet downstream;
    Micros due_at = 0;
    Micros ran_at = 0;
    bool is_touched = true;
    bool follows_impressions = false;  ///< It is their table, or is made from it.
  };

  std::map<lake::TableName, Entry> entries_;
};

}  // namespace podium::server
