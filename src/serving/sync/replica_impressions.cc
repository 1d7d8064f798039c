#include "serving/sync/replica_impressions.h"

#include "serving/impressions/impression.h"
#include "serving/impressions/impression_log.h"
#include "serving/sync/owner.h"

namespace podium::serving {

Result<void> TakeReplicasImpressions(operations::Session& session, std::optional<Micros> now) {
  const project::Project& project = session.project();
  if (project.settings.online.empty() || FindImpressions(project) == nullptr ||
      !session.where().environment.empty()) {
    return {};
  }
  const std::unique_ptr<Store> store = PODIUM_TRY(OpenStore(project.settings.online, ""));
  const std::string owner = PODIUM_TRY(OwnerRecord(session.lake(), project));
  const auto log =
      PODIUM_TRY(ImpressionLog::Open(project.settings, false, {now}, [](const Error&) {}));
  log->SetStoreOwned(PODIUM_TRY(CheckOwner(*store, owner)));
  return log->Seal();
}

}  // namespace podium::serving
