#include "app/cli/follow_up.h"

#include "app/cli/output/terminal.h"
#include "operations/run/alerts/alerts.h"
#include "serving/sync/shared_store.h"

namespace podium::cli {

void RaiseAlert(const operations::Where& where, operations::Task task, const Error& error) {
  const Result<void> announced = operations::AnnounceFailure(where, task, error);
  if (!announced) Warn(announced.error().message);
}

int SyncOnlineStore(const Common& common, int code, bool with_environments) {
  Result<void> synced = serving::SyncSharedStore(common.where, common.now);
  if (with_environments) {
    Result<void> others = serving::SyncEnvironments(common.where, common.now);
    if (!others) synced = std::move(others);
  }
  if (synced) {
    operations::MarkTask(common.where, operations::Task::kOnline, false);
    return code;
  }
  RaiseAlert(common.where, operations::Task::kOnline, synced.error());
  PrintError(Within("the lake is written, but not the online store", synced.error()).error());
  return code != 0 ? code : ExitCodeFor(synced.error().code);
}

}  // namespace podium::cli
