#include "serving/groups/group.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/value_text.h"
#include "serving/store/layout.h"
#include "serving/store/text_map.h"
#include "stages/features/plan.h"
#include "stages/identity/person.h"

namespace podium::serving {
namespace {

constexpr int64_t kMostRememberedBytes = 256'000'000;

int64_t BytesOf(const sql::Value& value) {
  auto bytes = static_cast<int64_t>(sizeof value + value.text.size());
  for (const sql::Value& part : value.parts) bytes += BytesOf(part);
  return bytes;
}

int64_t BytesOf(const Row& row) {
  auto bytes = static_cast<int64_t>((2 * sizeof row) + (row.record ? row.record->size() : 0));
  for (const sql::Value& value : row.values) bytes += BytesOf(value);
  return bytes;
}

bool IsCurrent(const RowPtr& row, const Record& record, Micros at) {
  return row != nullptr && row->since <= at && at < row->until &&
         (row->record == record || (row->record && record && *row->record == *record));
}

}  // namespace

struct Group::Memory {
  TextMap<RowPtr> rows;
  std::atomic<int64_t> bytes = 0;
};

Result<std::shared_ptr<Group>> Group::Open(std::string name, std::string_view shape_json,
                                           Store& store, Sandbox& sandbox) {
  auto group = std::make_shared<Group>(
      std::move(name), PODIUM_TRY(features::ParseShape(shape_json)), store, sandbox);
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
      evaluator_(std::move(shape), sandbox),
      memory_(std::make_unique<Memory>()) {}

Group::~Group() = default;

Result<std::vector<RowPtr>> Group::Read(std::span<const std::string_view> ids, Micros at) {
  return Fetch(ids, at, true);
}

Result<std::vector<RowPtr>> Group::ReadOnce(std::span<const std::string_view> ids, Micros at) {
  return Fetch(ids, at, memory_->bytes < kMostRememberedBytes / 2);
}

Result<std::vector<RowPtr>> Group::Fetch(std::span<const std::string_view> ids, Micros at,
                                         bool remembers) {
  std::vector<Record> records = PODIUM_TRY(GetIfFilled(store_, space_, ids));
  std::vector<RowPtr> rows = FindAll(memory_->rows, ids);
  std::vector<size_t> stale;
  std::vector<std::string_view> stale_ids;
  std::vector<Record> stale_records;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (IsCurrent(rows[i], records[i], at)) continue;
    if (records[i] == nullptr && !evaluator_.ReadsId()) {
      if (rows[i] != nullptr) Remember(ids[i], nullptr);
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
    if (remembers) Remember(stale_ids[i], rows[stale[i]]);
  }
  return rows;
}

/// Null forgets the entity.
void Group::Remember(std::string_view id, const RowPtr& row) {
  const auto size = [&](const RowPtr& each) { return BytesOf(*each) + std::ssize(id); };
  memory_->rows.erase_if(id, [&](const auto& entry) {
    memory_->bytes -= size(entry.second);
    return true;
  });
  if (row == nullptr || memory_->bytes > kMostRememberedBytes) return;
  if (memory_->rows.try_emplace(id, row)) memory_->bytes += size(row);
}

void Group::MakeRoom() {
  if (memory_->bytes <= kMostRememberedBytes) return;
  int count = 0;
  memory_->rows.erase_if([&](const auto& entry) {
    if (++count % 4 != 0) return false;
    memory_->bytes -= BytesOf(*entry.second) + std::ssize(entry.first);
    return true;
  });
}

Result<std::vector<std::string>> Group::Ids() const {
  PODIUM_TRY(GetIfFilled(store_, space_, {}));
  std::vector<std::string> ids = PODIUM_TRY(store_.Keys(space_));
  std::erase_if(ids, [&](const std::string& id) { return IsReserved(id) || Hides(id); });
  std::ranges::sort(ids);
  return ids;
}

bool Group::Hides(std::string_view key) const {
  return shape().device_prefix == features::kHiddenDevicePrefix &&
         key.starts_with(features::kHiddenDevicePrefix);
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

void Group::AppendJson(std::string& out, const Row& row) const {
  out += '{';
  for (size_t i = 0; i < row.values.size(); ++i) {
    if (i > 0) out += ',';
    AppendJsonString(out, shape().values[i].name);
    out += ':';
    sql::AppendJson(out, row.values[i], shape().values[i].type);
  }
  out += '}';
}

}  // namespace podium::serving
