#pragma once

// The work that is no one table's, and which of it failed when it was last tried. The lake may be
// what failed, so an empty file in `.podium/failed/` marks each. A cause could quote someone's
// data, so none is kept. Environments keep no marks.

#include <string_view>
#include <vector>

#include "operations/run/session.h"

namespace podium::operations {

enum class Task {
  kRun,  ///< Loading the project, and starting a run.
  kUpkeep,
  kOnline,
  kCollector,
  kAlert,
};

std::string_view NameOf(Task task);

/// A mark that cannot be written is passed over: the failure itself is still told.
void MarkTask(const Where& where, Task task, bool has_failed);

bool HasFailed(const Where& where, Task task);

struct TaskWording {
  const char* name;
  const char* failure;
  const char* command;  ///< The one to try.
};

std::vector<TaskWording> FailedTasks(const Where& where);

}  // namespace podium::operations
