#include "serving/api/environments.h"

#include "base/text.h"
#include "operations/forget/forget.h"
#include "serving/api/tier.h"
#include "serving/store/layout.h"
#include "stages/bronze/erased/forgotten.h"

namespace podium::serving {

Result<void> SyncEnvironments(const operations::Where& production, std::optional<Micros> now) {
  if (PODIUM_TRY(project::LoadSettings(production.folder)).online.empty()) return {};
  const auto session = PODIUM_TRY(operations::Session::Open(production));
  const std::set<std::string> names = PODIUM_TRY(operations::ListEnvironments(session->lake()));
  Result<void> outcome;
  for (const std::string& name : names) {
    const Result<void> synced = SyncSharedStore({production.folder, name}, now);
    if (synced || !outcome) continue;
    outcome = Within(Format("environment `{}`", name), synced.error());
    outcome.error().hint =
        "its keys may still hold the erased people, until the next run syncs them";
  }
  return outcome;
}

Result<void> SyncEnvironmentsAfterErasure(operations::Session& session, Store& store,
                                          std::optional<Micros> now) {
  if (!session.where().environment.empty()) return {};
  const lake::TablePtr erasures = PODIUM_TRY(session.lake().Find(bronze::Forgotten::Name()));
  if (erasures == nullptr) return {};
  const Record done = PODIUM_TRY(store.GetOne(kErasuresSpace, kOnlyKey));
  if (done != nullptr && *done == erasures->version()) return {};
  PODIUM_TRY(SyncEnvironments(session.where(), now));
  if (PODIUM_TRY(operations::IsErasureUnfinished(session.lake()))) return {};
  return PutWhole(store, kErasuresSpace, {{std::string(kOnlyKey), erasures->version()}});
}

}  // namespace podium::serving
