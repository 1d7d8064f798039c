#pragma once

// The work that is no one table's, and which of it failed when it was last tried. The lake may be
// what failed, so an empty file in `.podium/failed/` marks each. A cause could quote someone's
// data, so none is kept. Environments keep no marks.

#include <vector>

#include "operations/run/session.h"

namespace podium::operations {

enum class Task {
  kRun,  ///< Loading the project, and starting a run.
  kUpkeep,
  kOnline,
  kCollector,
  kAlert,
  kKilled,  ///< Reaching the end of a run; see `RunningMark`.
  kTraining,
};

struct TaskWording {
  const char* name;
  const char* failure;
  const char* command;  ///< The one to try.
};

const TaskWording& WordingOf(Task task);

/// A mark that cannot be written is passed over: the failure itself is still told.
void MarkTask(const Where& where, Task task, bool has_failed);

bool HasFailed(const Where& where, Task task);
std::vector<TaskWording> FailedTasks(const Where& where);

/// Marks `kKilled` for as long as it lasts, and locks the mark so that it does not count. The
/// kernel frees that lock if the process dies. The caller holds the lake's lock.
class RunningMark {
 public:
  explicit RunningMark(Where where);
  ~RunningMark() { MarkTask(where_, Task::kKilled, false); }

 private:
  Where where_;
  storage::Descriptor lock_{-1};
};

}  // namespace podium::operations
