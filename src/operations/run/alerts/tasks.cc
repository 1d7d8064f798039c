#include "operations/run/alerts/tasks.h"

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
});

fs::path MarkOf(const Where& where, Task task) {
  return fs::path(where.folder) / ".podium/failed" / NameOf(task);
}

}  // namespace

std::string_view NameOf(Task task) { return kWordings.at(std::to_underlying(task)).name; }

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
  std::error_code ignored;
  return where.environment.empty() && fs::exists(MarkOf(where, task), ignored);
}

std::vector<TaskWording> FailedTasks(const Where& where) {
  std::vector<TaskWording> failed;
  for (size_t i = 0; i < kWordings.size(); ++i) {
    if (HasFailed(where, static_cast<Task>(i))) failed.push_back(kWordings[i]);
  }
  return failed;
}

}  // namespace podium::operations
