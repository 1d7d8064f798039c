#include "serving/training/offline_store.h"

#include "io/sql/sql_format.h"
#include "serving/store/layout.h"

namespace podium::serving {

Result<std::unique_ptr<OfflineStore>> OfflineStore::Open(sql::Engine& engine,
                                                         const project::RankingSpec& spec,
                                                         const FindRecords& find) {
  auto store = std::make_unique<OfflineStore>(engine, PODIUM_TRY(sql::OpenSandbox()));
  if (!spec.user.empty()) store->users_ = PODIUM_TRY(store->OpenPart(spec.user, "user", find));
  if (!spec.item.empty()) store->items_ = PODIUM_TRY(store->OpenPart(spec.item, "item", find));
  if (spec.learn) {
    store->histories_ = PODIUM_TRY(store->OpenPart(spec.learn->history, "history", find));
  }
  Inputs& inputs = store->inputs_;
  inputs.users = store->users_.group;
  inputs.items = store->items_.group;
  inputs.histories = store->histories_.group;
  inputs.with.reserve(spec.with.size());
  for (const auto& [name, group] : spec.with) {
    const Part part = PODIUM_TRY(store->OpenPart(group, "with", find));
    inputs.with.push_back({name, part.group});
  }
  return store;
}

Result<OfflineStore::Part> OfflineStore::OpenPart(const std::string& group, const std::string& role,
                                                  const FindRecords& find) {
  Part part;
  part.records = PODIUM_TRY(find(group));
  part.records.shape.definition = role;
  const std::string shape = features::SerializeShape(part.records.shape);
  part.group = PODIUM_TRY(Group::Open(group, shape, *store_, sandbox_, nullptr));
  PODIUM_TRY(Replace(*part.group, ""));
  return part;
}

Result<void> OfflineStore::LoadItems() {
  if (items_.group == nullptr) return {};
  const sql::TempTable records = PODIUM_TRY(items_.records.select({}));
  return Replace(*items_.group, records.name().SelectAll());
}

Result<void> OfflineStore::SelectUsers(const sql::Relation& users, Histories histories) {
  const sql::Relation entities =
      PODIUM_RELATION("SELECT DISTINCT _user AS _entity FROM {users}", users);
  for (Part* part : {&users_, &histories_}) {
    part->selected.reset();
    if (part->group == nullptr) continue;
    if (part == &histories_ && histories == Histories::kInRequests) continue;
    const sql::TempTable records = PODIUM_TRY(part->records.select(entities));
    part->selected = PODIUM_TRY(sql::TempTable::Create(engine_, "selected",
                                                       PODIUM_SQL(R"(
        SELECT _row, entity, record FROM {users} JOIN {records} ON _user = entity ORDER BY _row)",
                                                                  users, records)));
  }
  return {};
}

Result<void> OfflineStore::LoadUsers(int64_t first, int64_t end) {
  for (const Part* part : {&users_, &histories_}) {
    if (!part->selected) continue;
    PODIUM_TRY(Replace(*part->group, PODIUM_SQL(R"(
        SELECT DISTINCT ON (entity) entity, record FROM {selected}
        WHERE _row >= {first} AND _row < {end})",
                                                *part->selected, first, end)));
  }
  return {};
}

Result<void> OfflineStore::Replace(Group& group, const std::string& query) {
  const std::string space = ValuesSpace(group.name(), group.shape().definition);
  PODIUM_TRY(store_->Drop(space));
  group.ClearCache();
  std::vector<Change> records = {{std::string(kFilledKey), SyncStamp().Encode()}};
  const auto add = [&](const sql::Batch& batch) {
    for (size_t row = 0; row < batch.rows(); ++row) {
      if (const Record record = Layers{.lake = batch[1].Text(row)}.ToRecord()) {
        records.push_back({std::string(batch[0].Text(row)), *record});
      }
    }
  };
  if (!query.empty()) PODIUM_TRY(engine_.ForEachBatch(query, add));
  return PutWhole(*store_, space, std::move(records));
}

}  // namespace podium::serving
