#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "operations/run/run.h"

namespace podium::operations {

/// One guarantee, tested on one table.
struct Finding {
  enum class Status { kHolds, kBroken, kNotTested };

  lake::TableName table;
  std::string test;  ///< `complete`, `accounted`, `rebuild`, `checks` or `served`.
  Status status = Status::kHolds;
  std::string detail;
  std::vector<std::string> samples;  ///< The first differences.
};

/// Rebuilds silver and gold from bronze in a scratch folder, with the last run's clock unless
/// `now` is given, and compares. It changes nothing in the lake and takes no lock.
/// A table that is waiting for a run, or is held back by a check, is not compared.
Result<std::vector<Finding>> Verify(Session& session, std::optional<Micros> now,
                                    Observer& observer);

}  // namespace podium::operations
