#pragma once

#include "serving/groups/group.h"

namespace podium::serving {

/// Work on more ids than this is too slow for a thread that answers lookups.
inline constexpr size_t kMostQuickIds = 1000;

/// Whom a ranking is for. Both ids are UTF-8.
struct Visitor {
  std::optional<std::string_view> user_id;
  std::optional<std::string_view> anonymous_id;
};

/// The user or an item, as a scorer sees it.
struct Entity {
  sql::Value id;
  RowPtr row;

  /// In the order of `features::ScoreMembers`.
  [[nodiscard]] const sql::Value& Member(size_t index) const {
    return index == 0 ? id : row->values[index - 1];
  }
};

/// The feature groups that a ranking reads. Thread-safe.
struct Inputs {
  /// `item` and `user`, as structs.
  [[nodiscard]] std::vector<sql::Column> Columns() const;

  [[nodiscard]] Result<Entity> ReadUser(const Visitor& visitor, Micros at) const;
  [[nodiscard]] Result<std::vector<Entity>> ReadItems(std::span<const std::string_view> ids,
                                                      Micros at, Group::Purpose purpose) const;

  /// These two give the empty values, without reading the store.
  [[nodiscard]] Entity UnknownUser() const { return {.row = users ? users->empty_row() : nullptr}; }
  [[nodiscard]] std::vector<Entity> UnknownItems(std::span<const std::string_view> ids) const;

  std::shared_ptr<Group> users;  ///< Null if the ranking is the same for everyone.
  std::shared_ptr<Group> items;
};

}  // namespace podium::serving
