#pragma once

// An alert is one JSON document for `on_failure`. It holds no rows. Environments send none, since
// trying an edit must not wake anyone. Each function's error is that of the delivery.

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

struct Alert {
  std::string run_id;  ///< Empty if no run took place.
  Micros now = 0;
  std::vector<Trouble> troubles;
};

/// Copies the setting to `.podium/on_failure`, so that it is found even when podium.yaml is what is
/// broken. Its variables are not expanded.
Result<void> RememberWebhook(const std::string& folder);

/// One that is not delivered is marked as a failed task, and the next says so. Only then is an
/// alert with no troubles sent.
Result<void> SendAlert(const Where& where, const Alert& alert);

/// For a command: marks the tasks of a run that has ended, and sends its troubles.
Result<void> AnnounceRun(const Where& where, const RunReport& report);

/// For a task that has failed. A mistyped command and a lake that is taken are no trouble.
Result<void> AnnounceFailure(const Where& where, Task task, const Error& error);

}  // namespace podium::operations
