#include "stages/silver/published.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "stages/step/inputs.h"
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

std::optional<lake::Progress> LastProgress(const lake::Table& table) {
  if (table.progress()) return table.progress();
  if (const iceberg::Snapshot* snapshot = LastOwnSnapshot(table)) {
    return lake::WithPrefix(snapshot->summary, lake::kProgressPrefix);
  }
  const auto copy = nlohmann::json::parse(
      lake::ValueOf(table.metadata().properties, kProgressCopyProperty), nullptr, false);
  if (!copy.is_object()) return std::nullopt;
  lake::Progress progress;
  for (const auto& [name, value] : copy.items()) {
    if (value.is_string()) progress[name] = value.get<std::string>();
  }
  return progress;
}

Result<std::optional<Published>> FindPublished(lake::Lake& lake, const lake::TablePtr& table) {
  std::optional<lake::Progress> progress = LastProgress(*table);
  if (!progress) return std::nullopt;
  Published published{.progress = *std::move(progress)};
  published.table = AsLeft(table, published.is_intact);
  const auto companion = [&](const char* space) -> Result<lake::TablePtr> {
    const lake::TableName name{space, table->name().name};
    if (!published.progress.contains(step::VersionKey(name))) return nullptr;
    const lake::TablePtr found = PODIUM_TRY(lake.Find(name));
    if (found != nullptr) return AsLeft(found, published.is_intact);
    published.is_intact = false;
    return nullptr;
  };
  published.quarantine = PODIUM_TRY(companion("quarantine"));
  published.state = PODIUM_TRY(companion("state"));
  return published;
}

void RecordProgress(lake::TableWriter& table, lake::Progress progress, bool needs_copy) {
  if (needs_copy) {
    table.SetProperty(
        kProgressCopyProperty,
        nlohmann::json(progress).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  } else if (!table.Property(kProgressCopyProperty).empty()) {
    table.SetProperty(kProgressCopyProperty, "");
  }
  table.SetProgress(std::move(progress));
}

}  // namespace podium::silver
