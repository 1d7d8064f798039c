#include "stages/features/workspace.h"

#include "base/text.h"
#include "stages/silver/keys/versions.h"
#include "stages/silver/refresh.h"
#include "tables/lake/changes.h"

namespace podium::features {

Result<std::string> Workspace::Scan(const lake::TableName& name) const {
  const lake::TablePtr table = PODIUM_TRY(context.lake.Get(name));
  if (done_ == nullptr) return table->Scan();
  const std::string version = lake::ValueOf(*done_, step::VersionKey(name));
  if (version == table->version()) return table->Scan();
  return PODIUM_TRY(lake::ChangesBetween(*table, nullptr, table->SnapshotOf(version))).added;
}

Result<const silver::Plan*> Workspace::PlanOfLogged(const project::SilverSpec& table) {
  if (!logged_.contains(table.table.name)) {
    PODIUM_TRY(silver::RequireVersions(context, table));
    logged_.emplace(table.table.name, PODIUM_TRY(silver::PlanFromLake(context, table)));
  }
  return &logged_.at(table.table.name);
}

std::string Workspace::KnownAfter(const std::string& time) const {
  return known_at ? Format("greatest({}, {})", time, kReceived) : time;
}

}  // namespace podium::features
