#include "tables/publish/publish.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "tables/delta/schema.h"
#include "tables/delta/vectors.h"
#include "tables/formats/common.h"
#include "tables/formats/view.h"
#include "tables/hudi/avro_types.h"
#include "tables/lake/published_as.h"
#include "tables/lake/types/types.h"
#include "tables/publish/fit.h"

namespace podium::formats {
namespace {

struct ViewKind {
  std::string_view format;
  std::unique_ptr<View> (*open)(lake::Services, const std::string&);
};

constexpr auto kViews = std::to_array<ViewKind>({{"delta", OpenDeltaView}, {"hudi", OpenHudiView}});

/// Null unless the table has views, or has had.
Result<lake::TablePtr> FindPublished(lake::Lake& lake, const lake::TableName& name) {
  lake::TablePtr table = PODIUM_TRY(lake.Find(name));
  // An environment's bronze lies outside its lake.
  const bool is_published = table != nullptr &&
                            table->metadata().properties.contains(lake::kPublishProperty) &&
                            PathUnder(lake.store().Root(), table->metadata().location);
  return is_published ? table : nullptr;
}

std::unique_ptr<View> Open(const ViewKind& kind, const lake::Table& table) {
  return kind.open(table.services(), table.metadata().location);
}

std::string SnapshotStamp(const lake::Table& table, int64_t snapshot_id) {
  return Format("{}/{}/{} ", table.metadata().uuid, table.schema().id, snapshot_id);
}

std::string StampOf(const lake::Table& table) {
  return SnapshotStamp(table, table.metadata().current_snapshot_id.value_or(0)) + table.version();
}

/// The sequence number of the snapshot that a view shows, if the table has only moved on from it
/// and has the same columns; else -1.
int64_t ShownSequenceNumber(const lake::Table& table, const std::string& stamp) {
  for (const iceberg::Snapshot* snapshot : table.metadata().Ancestry()) {
    if (stamp.starts_with(SnapshotStamp(table, snapshot->id))) return snapshot->sequence_number;
  }
  return -1;
}

/// Unless `forced`, views that bear the table's stamp are trusted.
Result<void> UpdateViews(lake::Lake& lake, lake::TablePtr table, bool forced) {
  std::vector<std::unique_ptr<View>> views;
  bool are_current = !forced;
  int64_t fitting = INT64_MAX;
  for (const ViewKind& kind : kViews) {
    std::unique_ptr<View> view = Open(kind, *table);
    if (!lake::IsPublishedAs(table->metadata(), kind.format)) {
      PODIUM_TRY(view->Remove());
      continue;
    }
    const std::string stamp = PODIUM_TRY(view->Stamp());
    are_current &= stamp == StampOf(*table);
    fitting = std::min(fitting, ShownSequenceNumber(*table, stamp));
    views.push_back(std::move(view));
  }
  if (are_current) return {};
  lake::Slices misfits = PODIUM_TRY(FindMisfits(*table, fitting));
  for (const std::unique_ptr<View>& view : views) PODIUM_TRY(view->AddMisfits(*table, misfits));
  if (!misfits.empty()) {
    PODIUM_TRY(Rewrite(lake, *table, misfits));
    table = PODIUM_TRY(lake.Get(table->name()));
  }
  for (const std::unique_ptr<View>& view : views) PODIUM_TRY(view->Update(*table, StampOf(*table)));
  return {};
}

/// No lock keeps other machines from updating the views too. Whoever finds afterwards that the
/// table has moved on may have spoiled a rival's update, and so compares again.
Result<void> UpdateAmongRivals(lake::Lake& lake, const lake::TableName& name) {
  constexpr int kMostAttempts = 10;
  std::string shown;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    PODIUM_TRY(lake.Reload());
    const lake::TablePtr table = PODIUM_TRY(FindPublished(lake, name));
    if (table == nullptr || StampOf(*table) == shown) break;
    Result<void> updated = UpdateViews(lake, table, attempt > 0);
    if (!updated && updated.error().code != Code::kConflict) return updated;
    shown = updated ? StampOf(*PODIUM_TRY(lake.Get(name))) : "";
  }
  return {};
}

}  // namespace

Result<void> Publish(lake::Lake& lake, const lake::TableName& name) {
  const lake::TablePtr table = PODIUM_TRY(FindPublished(lake, name));
  if (table == nullptr) return {};
  return Within(
      "cannot update the Delta or Hudi view of " + name.ToString(),
      lake.address().IsShared() ? UpdateAmongRivals(lake, name) : UpdateViews(lake, table, false));
}

Result<void> DropHistory(lake::Lake& lake, const lake::TableName& name) {
  PODIUM_TRY(Publish(lake, name));
  const lake::TablePtr table = PODIUM_TRY(FindPublished(lake, name));
  for (const ViewKind& kind : kViews) {
    if (table == nullptr || !lake::IsPublishedAs(table->metadata(), kind.format)) continue;
    PODIUM_TRY(Open(kind, *table)->DropHistory(*table, StampOf(*table)));
  }
  return {};
}

Result<void> Withdraw(lake::Lake& lake, const lake::TableName& name) {
  const lake::TablePtr table = PODIUM_TRY(FindPublished(lake, name));
  if (table == nullptr) return {};
  for (const ViewKind& kind : kViews) PODIUM_TRY(Open(kind, *table)->Remove());
  return {};
}

bool IsViewFile(std::string_view table_location, std::string_view file_location) {
  const std::string_view path = PathUnder(table_location, file_location).value_or("");
  return PathUnder("_delta_log", path) || PathUnder(delta::kVectorFolder, path) ||
         path.starts_with("data/.hoodie");
}

std::string ViewLocation(const lake::Lake& lake, const lake::Table& table,
                         std::string_view format) {
  if (!lake::IsPublishedAs(table.metadata(), format)) return "";
  std::string location = lake.Resolve(table.metadata().location);
  return format == "hudi" ? HudiBase(location) : location;
}

Result<void> CheckColumns(std::string_view format, const std::vector<sql::Column>& columns) {
  const iceberg::Schema schema{
      .fields = lake::StoredType({.kind = sql::Kind::kStruct, .children = columns}).fields};
  PODIUM_TRY(format == "hudi" ? hudi::ToAvro(schema) : delta::SchemaString(schema.fields));
  return {};
}

}  // namespace podium::formats
