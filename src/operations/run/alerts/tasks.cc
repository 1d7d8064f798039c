#include "operations/run/alerts/tasks.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>
#include <fstream>

namespace podium::operations {
namespace {

namespace fs = std::filesystem;

/// In the order of `Task`.
constexpr auto kWordings = std::to_array<TaskWording>({
    {"project", "the last run could not start", "podium run"},
    {"upkeep", "the last run's upkeep failed", "podium run"},
    {"online", "the online store could not be synced, so it may serve old values", "podium run"},
    {"collector", "the collector cannot write its log, and refuses events", "podium serve"},
    {"alert", "an alert could not be delivered to `on_failure`", "podium run"},
    {"killed", "the last run was killed, or its machine stopped, before it ended", "podium run"},
    {"training", "a ranking could not be trained", "podium train"},
});

fs::path MarkOf(const Where& where, Task task) {
  return fs::path(where.folder) / ".podium/failed" / WordingOf(task).name;
}

}  // namespace

const TaskWording& WordingOf(Task task) { return kWordings.at(std::to_underlying(task)); }

void MarkTask(const Where& where, Task task, bool has_failed) {
  if (!where.environment.empty()) return;
  const fs::path mark = MarkOf(where, task);
  std::error_code ignored;
  // While all is well too, since a full disk may still take an empty file but no folder. This makes
  // no `.podium` where nothing has ever run.
  fs::create_directory(mark.parent_path(), ignored);
  if (has_failed) {
    const std::ofstream file(mark);
  } else {
    fs::remove(mark, ignored);
  }
}

bool HasFailed(const Where& where, Task task) {
  if (!where.environment.empty()) return false;
  const fs::path mark = MarkOf(where, task);
  const storage::Descriptor file(open(mark.c_str(), O_RDONLY | O_CLOEXEC));
  const bool is_locked = flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  // A run that ends removes its mark before it frees the lock. The name may be the next run's.
  struct stat status{};
  return !is_locked && fstat(file.get(), &status) == 0 && status.st_nlink > 0;
}

std::vector<TaskWording> FailedTasks(const Where& where) {
  std::vector<TaskWording> failed;
  for (size_t i = 0; i < kWordings.size(); ++i) {
    if (HasFailed(where, static_cast<Task>(i))) failed.push_back(kWordings[i]);
  }
  return failed;
}

RunningMark::RunningMark(Where where) : where_(std::move(where)) {
  if (!where_.environment.empty()) return;
  const fs::path mark = MarkOf(where_, Task::kKilled);
  std::error_code ignored;
  fs::create_directory(mark.parent_path(), ignored);
  // It gets its name only once it is locked.
  const std::string draft = mark.string() + ".new";
  lock_ = storage::Descriptor(open(draft.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) fs::rename(draft, mark, ignored);
}

}  // namespace podium::operations
