#include "stages/silver/published.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tables/lake/stored_keys.h"
#include "tables/lake/time_travel.h"

namespace podium::silver {
namespace {

constexpr const char* kProgressCopyProperty = "podium.progress-copy";

/// Null if other engines have expired them all.
const iceberg::Snapshot* LastOwnSnapshot(const lake::Table& table) {
  for (const iceberg::Snapshot* snapshot : table.metadata().Ancestry()) {
    if (snapshot->summary.contains(lake::kVersionKey)) return snapshot;
  }
  return nullptr;
}

bool WasOnlyCompacted(const lake::Table& table) {
  return std::ranges::all_of(table.metadata().Ancestry(), [](const iceberg::Snapshot* snapshot) {
    return lake::ValueOf(snapshot->summary, "operation") == "replace";
  });
}

/// `table` as Podium left it.
lake::TablePtr AsLeft(const lake::TablePtr& table, bool& is_intact) {
  if (table->progress()) return table;
  if (const auto* snapshot = LastOwnSnapshot(*table)) return lake::AtSnapshot(*table, snapshot);
  is_intact = is_intact && WasOnlyCompacted(*table);
  return table;
}

}  // namespace

std::optional<step::Checkpoint> LastCheckpoint(const lake::Table& table) {
  if (table.progress()) return step::Checkpoint::Of(&table);
  if (const iceberg::Snapshot* snapshot = LastOwnSnapshot(table)) {
    return step::Checkpoint::From(lake::WithPrefix(snapshot->summary, lake::kProgressPrefix));
  }
  const auto copy = nlohmann::json::parse(
      lake::ValueOf(table.metadata().properties, kProgressCopyProperty), nullptr, false);
  if (!copy.is_object() || !std::ranges::all_of(copy, &nlohmann::json::is_string)) return {};
  return step::Checkpoint::From(copy.get<lake::Progress>());
}

Result<Published> FindPublished(lake::Lake& lake, const lake::TableName& table,
                                const step::Checkpoint& checkpoint) {
  Published published;
  published.table = AsLeft(PODIUM_TRY(lake.Get(table)), published.is_intact);
  const auto companion = [&](TableRole role) -> Result<lake::TablePtr> {
    const auto name = lake::TableName::Of(role, table.name);
    if (!checkpoint.versions.contains(name)) return nullptr;
    const lake::TablePtr found = PODIUM_TRY(lake.Find(name));
    if (found != nullptr) return AsLeft(found, published.is_intact);
    published.is_intact = false;
    return nullptr;
  };
  published.quarantine = PODIUM_TRY(companion(TableRole::kQuarantine));
  published.state = PODIUM_TRY(companion(TableRole::kState));
  return published;
}

void RecordCheckpoint(lake::TableWriter& table, const step::Checkpoint& checkpoint) {
  table.SetProgress(checkpoint.ToProgress());
  if (!checkpoint.definition_text.empty()) {
    const nlohmann::json copy = checkpoint.ToProgress();
    table.SetProperty(kProgressCopyProperty,
                      copy.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  } else if (!table.Property(kProgressCopyProperty).empty()) {
    table.SetProperty(kProgressCopyProperty, "");
  }
}

}  // namespace podium::silver
