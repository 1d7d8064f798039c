#include "serving/ranking/inputs.h"

#include <charconv>
#include <ranges>

#include "io/sql/value_text.h"
#include "stages/features/score_inputs.h"

namespace podium::serving {
namespace {

using sql::Kind;
using sql::Value;

std::vector<sql::Column> MembersOf(const Group* group) {
  if (group == nullptr) return {};
  return features::ScoreMembers(group->shape().entity, group->shape().values);
}

/// Null if the group's ids are numbers and this is none.
Value IdValue(const Group& group, std::string_view id) {
  const sql::Type& type = group.shape().entity.type;
  if (!sql::IsIntOrLong(type.kind)) return Value::OfText(id);
  int64_t number = 0;
  const auto [end, error] = std::from_chars(id.begin(), id.end(), number);
  const bool fits = type.kind == Kind::kBigInt || std::in_range<int32_t>(number);
  return error == std::errc() && end == id.end() && fits ? Value::OfInteger(number, type) : Value();
}

}  // namespace

std::vector<sql::Column> Inputs::Columns() const {
  return features::ScoreInputs(MembersOf(users.get()), MembersOf(items.get()));
}

Result<Entity> Inputs::ReadUser(const Visitor& visitor, Micros at) const {
  if (users == nullptr || (!visitor.user_id && !visitor.anonymous_id)) return UnknownUser();
  const auto read = [&](std::string_view id) -> Result<Entity> {
    return Entity{IdValue(*users, id), PODIUM_TRY(users->Read({&id, 1}, at)).front()};
  };
  if (visitor.user_id) return read(*visitor.user_id);
  const std::string person = PODIUM_TRY(users->PersonAt(*visitor.anonymous_id));
  Entity user = PODIUM_TRY(read(person));
  if (user.row->is_found) return user;
  // A group that is behind the links still has the device's history under the device.
  const std::string device_entity = users->DeviceEntity(*visitor.anonymous_id);
  if (device_entity == person) return user;
  Entity device = PODIUM_TRY(read(device_entity));
  return device.row->is_found ? device : user;
}

Result<std::vector<Entity>> Inputs::ReadItems(std::span<const std::string_view> ids, Micros at,
                                              Group::Purpose purpose) const {
  std::vector<Entity> read;
  read.reserve(ids.size());
  // Each read has its own deadline, and lets others' reads in.
  for (const auto some : ids | std::views::chunk(kMostQuickIds)) {
    for (RowPtr& row : PODIUM_TRY(items->Read(some, at, purpose))) {
      read.push_back({IdValue(*items, ids[read.size()]), std::move(row)});
    }
  }
  return read;
}

std::vector<Entity> Inputs::UnknownItems(std::span<const std::string_view> ids) const {
  const auto unknown = [&](std::string_view id) {
    return Entity{IdValue(*items, id), items->empty_row()};
  };
  return ids | std::views::transform(unknown) | std::ranges::to<std::vector>();
}

}  // namespace podium::serving
