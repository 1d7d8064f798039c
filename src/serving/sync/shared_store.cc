#include "serving/sync/shared_store.h"

#include "base/text.h"
#include "operations/forget/forget.h"
#include "serving/sync/publisher.h"
#include "stages/bronze/erased/forgotten.h"
#include "tables/lake/locks/turn_flags.h"

namespace podium::serving {

Result<void> SyncSharedStore(const operations::Where& where, std::optional<Micros> now) {
  const std::string url = PODIUM_TRY(project::LoadSettings(where.folder)).online;
  if (url.empty()) return {};
  const auto session = PODIUM_TRY(operations::Session::OpenProject(where));
  if (PODIUM_TRY(lake::TurnFlags::Open(session->LakeFolder())).IsRaised(lake::TurnFlags::kServing))
    return {};
  const std::unique_ptr<Store> store = PODIUM_TRY(OpenStore(url, where.environment));
  Sandbox sandbox{PODIUM_TRY(sql::OpenSandbox())};
  Publisher publisher(*store, sandbox, {now}, Publisher::Role::kCommand);
  PODIUM_TRY(publisher.Sync(*session, session->project(), {}, [](const auto&) {}));
  return SyncEnvironmentsAfterErasure(*session, *store, now);
}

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

Result<Directory> ReadDirectory(const project::Project& project, const Directory& earlier,
                                const ModelReceiver& models, Store& store, Sandbox& sandbox) {
  Directory::Published published{earlier.published.shapes, earlier.published.versions};
  for (const project::FeatureSpec& spec : project.features) {
    const auto records =
        PODIUM_TRY(store.Get(GroupSpace(spec.name), std::array{kOnlyKey, kVersionKey}, nullptr));
    if (records[0] != nullptr) published.shapes[spec.name] = *records[0];
    if (records[1] != nullptr) published.versions[spec.name] = *records[1];
  }
  if (const Record rankings = PODIUM_TRY(store.GetOne(kRankingsSpace, kOnlyKey)))
    published.rankings = DecodeRankings(*rankings);
  for (const project::RankingSpec& spec : project.rankings) {
    if (learning::ModelPtr model = models.Find(spec.name); model != nullptr && spec.learn)
      published.models[spec.name] = std::move(model);
  }
  Directory next = Directory::Make(project, std::move(published), earlier, store, sandbox);
  for (const auto& [name, group] : next.groups) {
    if (!group) continue;
    ReceiveWrites(**group, lake::ValueOf(earlier.published.versions, name),
                  lake::ValueOf(next.published.versions, name), store);
  }
  return next;
}

}  // namespace podium::serving
