#pragma once

#include <atomic>
#include <set>
#include <string>

#include "base/time.h"
#include "project/project.h"
#include "tables/lake/lake.h"

namespace podium::step {

/// How far one table's work is. A stage moves it, and any thread may read it.
class Meter {
 public:
  /// The statements that follow take the work from `from` to `to`, as shares of the whole.
  void Phase(double from, double to) {
    from_ = from;
    to_ = to;
  }

  [[nodiscard]] double Read(const sql::Engine& engine) const {
    return from_ + ((to_ - from_) * engine.Progress().value_or(0));
  }

 private:
  std::atomic<double> from_ = 0;
  std::atomic<double> to_ = 0;
};

/// What every stage of a run works with.
struct Context {
  const project::Project& project;
  lake::Lake& lake;
  Meter& meter;
  Micros now = 0;
  bool full_refresh = false;
  std::set<lake::TableName> accepted;  ///< Published even if their checks fail.
  std::string index_folder;
  std::string scratch_folder;       ///< Local, and created by whoever first needs it.
  lake::Lake* original = nullptr;   ///< In a trial rebuild, the lake that it will be compared with.
  std::set<std::string> mark_read;  ///< Files that enter the ledger without adding rows.

  [[nodiscard]] sql::Engine& engine() const { return lake.engine(); }
};

/// The table that records every run that did something.
inline lake::TableName RunLogName() { return lake::TableName::Of(TableRole::kMeta, "runs"); }

}  // namespace podium::step
