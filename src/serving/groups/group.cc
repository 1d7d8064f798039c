#include "serving/groups/group.h"

#include <algorithm>

#include "serving/store/layout.h"
#include "stages/identity/person.h"

namespace podium::serving {
namespace {

constexpr int64_t kMostCachedBytes = 256'000'000;

int64_t BytesOf(const sql::Value& value) {
  auto bytes = static_cast<int64_t>(sizeof value + value.text.size());
  for (const sql::Value& part : value.parts) bytes += BytesOf(part);
  return bytes;
}

int64_t BytesOf(std::string_view id, const Row& row) {
  auto bytes =
      static_cast<int64_t>(id.size() + (2 * sizeof row) + (row.record ? row.record->size() : 0));
  for (const sql::Value& value : row.values) bytes += BytesOf(value);
  return bytes;
}

bool IsCurrent(const RowPtr& row, const Record& record, Micros at) {
  return row != nullptr && row->since <= at && at < row->until &&
         (row->record == record || (row->record && record && *row->record == *record));
}

}  // namespace

Result<std::shared_ptr<Group>> Group::Open(std::string name, std::string_view shape_json,
                                           Store& store, Sandbox& sandbox, const Group* earlier) {
  auto group = std::make_shared<Group>(
      std::move(name), PODIUM_TRY(features::ParseShape(shape_json)), store, sandbox);
  if (earlier != nullptr) group->newest_sync_ = earlier->newest_sync_.load();
  const std::string_view id;
  const Record nothing;
  group->empty_row_ = std::make_shared<const Row>(
      PODIUM_TRY(group->evaluator_.Evaluate({&id, 1}, {&nothing, 1}, 0)).front());
  return group;
}

Group::Group(std::string name, features::Shape shape, Store& store, Sandbox& sandbox)
    : name_(std::move(name)),
      space_(ValuesSpace(name_, shape.definition)),
      store_(store),
      evaluator_(std::move(shape), sandbox) {}

Result<std::vector<RowPtr>> Group::Read(std::span<const std::string_view> ids, Micros at,
                                        Purpose purpose) {
  const bool caches = purpose == Purpose::kRequest || cached_bytes_ < kMostCachedBytes / 2;
  std::vector<Record> records = PODIUM_TRY(GetIfFilled(store_, space_, ids, &newest_sync_));
  std::vector<RowPtr> rows = FindAll(cache_, ids);
  std::vector<size_t> stale;
  std::vector<std::string_view> stale_ids;
  std::vector<Record> stale_records;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (IsCurrent(rows[i], records[i], at)) continue;
    if (records[i] == nullptr && !evaluator_.ReadsId()) {
      if (rows[i] != nullptr) Cache(ids[i], nullptr);
      rows[i] = empty_row_;
      continue;
    }
    stale.push_back(i);
    stale_ids.push_back(ids[i]);
    stale_records.push_back(std::move(records[i]));
  }
  std::vector<Row> fresh = PODIUM_TRY(evaluator_.Evaluate(stale_ids, stale_records, at));
  for (size_t i = 0; i < stale.size(); ++i) {
    rows[stale[i]] = std::make_shared<const Row>(std::move(fresh[i]));
    if (caches) Cache(stale_ids[i], rows[stale[i]]);
  }
  return rows;
}

/// Null evicts the entity.
void Group::Cache(std::string_view id, const RowPtr& row) {
  cache_.erase_if(id, [&](const auto& entry) {
    cached_bytes_ -= BytesOf(id, *entry.second);
    return true;
  });
  if (row == nullptr || cached_bytes_ > kMostCachedBytes) return;
  if (cache_.try_emplace(id, row)) cached_bytes_ += BytesOf(id, *row);
}

void Group::TrimCache() {
  if (cached_bytes_ <= kMostCachedBytes) return;
  int count = 0;
  cache_.erase_if([&](const auto& entry) {
    if (++count % 4 != 0) return false;
    cached_bytes_ -= BytesOf(entry.first, *entry.second);
    return true;
  });
}

void Group::ClearCache() {
  cache_.clear();
  cached_bytes_ = 0;
}

Result<std::vector<std::string>> Group::Ids() {
  PODIUM_TRY(Read({}, 0));
  std::vector<std::string> ids = PODIUM_TRY(store_.Keys(space_));
  std::erase_if(ids, [&](const std::string& key) { return !IsId(key); });
  std::ranges::sort(ids);
  return ids;
}

bool Group::IsId(std::string_view key) const {
  return !IsReserved(key) && !IsHiddenDevice(key, shape());
}

Result<std::string> Group::PersonAt(std::string_view anonymous_id) const {
  if (shape().linked_by.empty()) return DeviceEntity(anonymous_id);
  const Record link =
      PODIUM_TRY(GetIfFilled(store_, LinksSpace(shape().linked_by), {&anonymous_id, 1})).front();
  return link != nullptr ? std::string(Layers::Of(link).LatestLogin().user)
                         : DeviceEntity(anonymous_id);
}

std::string Group::DeviceEntity(std::string_view anonymous_id) const {
  return shape().linked_by.empty() ? std::string(anonymous_id)
                                   : identity::AnonymousPerson(anonymous_id);
}

}  // namespace podium::serving
