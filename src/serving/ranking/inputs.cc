#include "serving/ranking/inputs.h"

#include <charconv>
#include <ranges>

#include "project/ranking_sql.h"
#include "stages/features/score_inputs.h"

namespace podium::serving {
namespace {

using sql::Kind;
using sql::Value;

std::vector<sql::Column> MembersOf(const Group& group) {
  return features::ScoreMembers(group.shape().entity, group.shape().values);
}

std::vector<sql::Column> SidesOf(const Inputs& inputs) {
  std::vector<sql::Column> user;
  if (inputs.histories) user = features::ScoreMembers(inputs.histories->shape().entity, {});
  if (inputs.users) user = MembersOf(*inputs.users);
  std::vector<sql::Column> sides = features::ScoreInputs(
      std::move(user), inputs.items ? MembersOf(*inputs.items)
                                    : features::ScoreMembers({"", inputs.ItemIdType()}, {}));
  for (const auto& [name, group] : inputs.with)
    sides.push_back(features::SideOf(name, MembersOf(*group)));
  return sides;
}

/// Null if the ids are numbers and this is none.
Value IdValue(const sql::Type& type, std::string_view id) {
  if (!sql::IsIntOrLong(type.kind)) return Value::OfText(id);
  int64_t number = 0;
  const auto [end, error] = std::from_chars(id.begin(), id.end(), number);
  const bool fits = type.kind == Kind::kBigInt || std::in_range<int32_t>(number);
  return error == std::errc() && end == id.end() && fits ? Value::OfInteger(number, type) : Value();
}

Result<Entity> ReadEntity(Group& group, std::string_view id, Micros at) {
  RowPtr row = PODIUM_TRY(group.Read({&id, 1}, at)).front();
  return Entity{IdValue(group.shape().entity.type, id), std::move(row)};
}

Result<Entity> ReadPerson(Group& people, const Visitor& visitor, Micros at) {
  if (visitor.user_id) return ReadEntity(people, *visitor.user_id, at);
  if (!visitor.anonymous_id) return Entity{.row = people.empty_row()};
  const std::string person = PODIUM_TRY(people.PersonAt(*visitor.anonymous_id));
  Entity user = PODIUM_TRY(ReadEntity(people, person, at));
  if (user.row->is_found) return user;
  // A group that is behind the links still has the device's history under the device.
  const std::string device_entity = people.DeviceEntity(*visitor.anonymous_id);
  if (device_entity == person) return user;
  Entity device = PODIUM_TRY(ReadEntity(people, device_entity, at));
  return device.row->is_found ? device : user;
}

/// The place of one of a history group's values.
size_t HistoryValue(const Group& histories, std::string_view name) {
  const std::vector<sql::Column>& values = histories.shape().values;
  const sql::Column* value = sql::FindColumn(values, name);
  PODIUM_CHECK(value != nullptr);
  return value - values.data();
}

}  // namespace

std::vector<sql::Column> Inputs::Columns() const {
  return features::AllColumns(SidesOf(*this), context, has_model);
}

Result<void> Inputs::Bind(sql::Engine& engine, const project::RankingSpec& spec) {
  for (const char* name : {project::kLastSeen, project::kTotalWeight, project::kItemType}) {
    if (!histories || sql::FindColumn(histories->shape().values, name) != nullptr) continue;
    return Fail(Code::kNotFound, "the history that `learn` needs has not been published yet",
                "run `podium run`");
  }
  context = PODIUM_TRY(features::BindRanking(engine, spec, SidesOf(*this)));
  has_model = spec.HasModel();
  return {};
}

Result<Scope> Inputs::ReadScope(const Visitor& visitor, Micros at) const {
  Scope scope = UnknownScope(visitor);
  if (users) {
    scope.user = PODIUM_TRY(ReadPerson(*users, visitor, at));
  } else if (histories && (visitor.user_id || visitor.anonymous_id)) {
    scope.user.id = IdValue(histories->shape().entity.type, PODIUM_TRY(PersonOf(visitor)));
  }
  for (size_t i = 0; i < std::min(with.size(), visitor.with.size()); ++i) {
    if (const std::optional<std::string_view>& id = visitor.with[i])
      scope.with[i] = PODIUM_TRY(ReadEntity(*with[i].group, *id, at));
  }
  return scope;
}

Result<std::vector<Entity>> Inputs::ReadItems(std::span<const std::string_view> ids, Micros at,
                                              Group::Purpose purpose) const {
  if (!items) return UnknownItems(ids);
  const sql::Type& type = ItemIdType();
  std::vector<Entity> read;
  read.reserve(ids.size());
  // Each read has its own deadline, and lets others' reads in.
  for (const auto some : ids | std::views::chunk(kMostQuickIds)) {
    for (RowPtr& row : PODIUM_TRY(items->Read(some, at, purpose))) {
      read.push_back({IdValue(type, ids[read.size()]), std::move(row)});
    }
  }
  return read;
}

Result<std::string> Inputs::PersonOf(const Visitor& visitor) const {
  if (visitor.user_id) return std::string(*visitor.user_id);
  return visitor.anonymous_id ? histories->PersonAt(*visitor.anonymous_id) : "";
}

Result<learning::History> Inputs::ReadHistory(const Visitor& visitor, Micros at) const {
  const RowPtr row = PODIUM_TRY(ReadPerson(*histories, visitor, at)).row;
  const size_t last_seen = HistoryValue(*histories, project::kLastSeen);
  const bool is_in_days =
      histories->shape().values[last_seen].type.children[1].type.kind == Kind::kDate;
  // Both count the same events, so they have the same keys.
  const std::vector<Value>& times = row->values[last_seen].parts;
  const std::vector<Value>& weights =
      row->values[HistoryValue(*histories, project::kTotalWeight)].parts;
  if (times.size() != weights.size())
    return Fail(Code::kCorrupt, "the online store holds a damaged history");
  learning::History history;
  history.entries.reserve(times.size() / 2);
  for (size_t i = 0; i < times.size(); i += 2) {
    const auto time = static_cast<Micros>(times[i + 1].integer * (is_in_days ? kDay : 1));
    history.entries.push_back({times[i].text, time, weights[i + 1].real});
  }
  history.Sort();
  return history;
}

Scope Inputs::UnknownScope(const Visitor& visitor) const {
  Scope scope{.user = {.row = users ? users->empty_row() : nullptr}, .context = visitor.context};
  scope.with.reserve(with.size());
  for (const Joined& joined : with) scope.with.push_back({.row = joined.group->empty_row()});
  return scope;
}

std::vector<Entity> Inputs::UnknownItems(std::span<const std::string_view> ids) const {
  const sql::Type& type = ItemIdType();
  const RowPtr row = items ? items->empty_row() : nullptr;
  const auto unknown = [&](std::string_view id) { return Entity{IdValue(type, id), row}; };
  return ids | std::views::transform(unknown) | std::ranges::to<std::vector>();
}

const sql::Type& Inputs::ItemIdType() const {
  if (items) return items->shape().entity.type;
  return histories->shape().values[HistoryValue(*histories, project::kItemType)].type;
}

}  // namespace podium::serving
