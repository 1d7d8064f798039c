#include "tables/iceberg/metadata.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "base/text.h"

namespace podium::iceberg {
namespace {

template <typename T>
const T* WithId(const std::vector<T>& items, int64_t id) {
  const auto found = std::ranges::find(items, id, &T::id);
  return found == items.end() ? nullptr : &*found;
}

}  // namespace

const Schema& TableMetadata::CurrentSchema() const {
  const Schema* schema = WithId(schemas, current_schema_id);
  PODIUM_CHECK(schema != nullptr);
  return *schema;
}

const PartitionSpec& TableMetadata::DefaultSpec() const {
  const PartitionSpec* spec = FindSpec(default_spec_id);
  PODIUM_CHECK(spec != nullptr);
  return *spec;
}

const Schema* TableMetadata::FindSchema(int schema_id) const { return WithId(schemas, schema_id); }

const PartitionSpec* TableMetadata::FindSpec(int spec_id) const { return WithId(specs, spec_id); }

const Snapshot* TableMetadata::FindSnapshot(int64_t snapshot_id) const {
  return WithId(snapshots, snapshot_id);
}

const Snapshot* TableMetadata::CurrentSnapshot() const {
  return current_snapshot_id ? FindSnapshot(*current_snapshot_id) : nullptr;
}

std::vector<const Snapshot*> TableMetadata::Ancestry() const {
  std::vector<const Snapshot*> ancestry;
  const Snapshot* snapshot = CurrentSnapshot();
  // The count ends a cycle of parents in damaged metadata.
  while (snapshot != nullptr && ancestry.size() < snapshots.size()) {
    ancestry.push_back(snapshot);
    snapshot = snapshot->parent_id ? FindSnapshot(*snapshot->parent_id) : nullptr;
  }
  return ancestry;
}

const Field* TableMetadata::FindFieldInAnySchema(int field_id) const {
  if (const Field* field = CurrentSchema().FindById(field_id)) return field;
  for (const Schema& schema : std::views::reverse(schemas)) {
    if (const Field* field = schema.FindById(field_id)) return field;
  }
  return nullptr;
}

std::optional<int64_t> FindNumber(const Properties& properties, const std::string& key) {
  const auto found = properties.find(key);
  if (found == properties.end()) return {};
  const std::string& text = found->second;
  int64_t number = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (problem != std::errc() || end != text.data() + text.size()) return {};
  return number;
}

bool IsGcEnabled(const Properties& properties) {
  const auto setting = properties.find("gc.enabled");
  return setting == properties.end() || EqualsIgnoringCase(setting->second, "true");
}

}  // namespace podium::iceberg
