#include "stages/silver/keys/state.h"

#include <algorithm>

#include "stages/silver/keys/versions.h"
#include "stages/silver/workspace.h"

namespace podium::silver {
namespace {

constexpr const char* kVersionsKey = "state-versions";
constexpr const char* kKeysKey = "state-keys";

}  // namespace

StateKinds StateKinds::In(const lake::Progress& progress) {
  StateKinds kinds{.keys = progress.contains(kKeysKey)};
  if (const auto versions = progress.find(kVersionsKey); versions != progress.end()) {
    kinds.versions = versions->second == "all" ? Versions::kAll : Versions::kRecent;
  }
  return kinds;
}

void StateKinds::RecordIn(lake::Progress& progress) const {
  if (HasVersions()) progress[kVersionsKey] = versions == Versions::kAll ? "all" : "recent";
  if (keys) progress[kKeysKey] = "all";
}

StateKinds NeededKinds(const project::Project& project, const Plan& plan, const StateKinds& kept) {
  const project::SilverSpec& spec = plan.spec;
  StateKinds kinds;
  if (KeepsVersions(project, spec)) {
    kinds.versions = StateKinds::Versions::kAll;
  } else if (spec.ReplacesRows() && plan.source.table.retain) {
    kinds.versions = StateKinds::Versions::kRecent;
  }
  if (!spec.key.empty()) kinds.versions = std::max(kinds.versions, kept.versions);

  // Rivals that share their time are dropped together, and a history's are among its versions.
  const bool rivals_differ_in_age =
      !spec.key.empty() && !spec.history && !std::ranges::contains(spec.key, spec.time);
  kinds.keys = (spec.table.retain || kept.keys) && (rivals_differ_in_age || spec.identity);
  return kinds;
}

std::vector<sql::Column> StateColumns(const Plan& plan) {
  std::vector<sql::Column> columns = plan.fields;
  columns.insert(columns.end(), {{"_kind", {sql::Kind::kVarchar}},
                                 {"_batch_id", {sql::Kind::kBigInt}},
                                 {"_sequence", {sql::Kind::kBigInt}},
                                 {"_received_at", {sql::Kind::kTimestampTz}}});
  return columns;
}

std::vector<std::string> KeyColumns(const Plan& plan) {
  const project::SilverSpec& spec = plan.spec;
  std::vector<std::string> columns = Distinct({spec.key, plan.order, {spec.time, spec.person}});
  if (spec.identity) columns = Distinct({columns, {spec.identity->anonymous, spec.identity->user}});
  std::erase(columns, "");
  return columns;
}

}  // namespace podium::silver
