#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "operations/run/alerts/tasks.h"
#include "operations/run/report.h"

namespace podium::operations {

/// Something that needs a person.
struct Trouble {
  std::string kind;
  Error error;
  std::string check;  ///< These three may be empty.
  std::string table;
  std::string owner;

  /// Tells it from its table's other troubles, and stays the same while it lasts.
  [[nodiscard]] std::string Key() const;
};

std::vector<Trouble> TroublesOf(const TableReport& table);

Trouble TroubleOf(Task task, const Error& error);

/// An error if the run has warnings.
Result<void> UpkeepOf(const RunReport& report);

}  // namespace podium::operations
