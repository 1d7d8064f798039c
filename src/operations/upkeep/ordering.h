#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/result.h"
#include "operations/upkeep/revision.h"
#include "project/project.h"

namespace podium::upkeep {

/// A table's `sort` or `zorder`, and which of its files follow it.
class Ordering {
 public:
  Ordering(const project::Project& project, const lake::Table& table);

  [[nodiscard]] bool empty() const { return columns_.empty(); }

  /// True of every file if the table has no order.
  [[nodiscard]] bool IsFollowedBy(const iceberg::DataFile& file) const;

  /// Writes rows of one partition into about `files` files of equal size.
  [[nodiscard]] Result<void> Write(Revision& revision, const lake::Slices& rows,
                                   int64_t files) const;

  /// Notes that all the data files which `revision` adds follow the order.
  [[nodiscard]] Result<void> Record(Revision& revision) const;

 private:
  [[nodiscard]] sql::Relation WithTiles(sql::Relation rows, int64_t files, int64_t& tiles) const;
  [[nodiscard]] std::string InOrder(const sql::Relation& rows) const;

  std::vector<std::string> columns_;  ///< Quoted.
  bool is_zorder_ = false;
  std::string signature_;
  std::set<int64_t> ordered_commits_;  ///< Sequence numbers.
};

}  // namespace podium::upkeep
