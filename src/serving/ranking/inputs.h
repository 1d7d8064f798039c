#pragma once

#include "project/ranking.h"
#include "serving/groups/group.h"
#include "stages/features/context/context_types.h"
#include "stages/learning/interactions.h"

namespace podium::serving {

/// Work on more ids than this is too slow for a thread that answers lookups.
inline constexpr size_t kMostQuickIds = 1000;

/// Whom a ranking is for, and where. All text is UTF-8.
struct Visitor {
  std::optional<std::string_view> user_id;
  std::optional<std::string_view> anonymous_id;
  /// The id for each of the ranking's `with` groups. It may be shorter than those.
  std::vector<std::optional<std::string_view>> with;
  sql::Value context;  ///< From `Inputs::ParseContext`, or null.
};

/// The user, an item or one of a `with` group, as SQL sees it.
struct Entity {
  sql::Value id;
  RowPtr row;                   ///< Null if the ranking has no group for it.
  std::optional<double> model;  ///< Of an item, once it is scored: SQL's `model`.

  /// In the order of `features::ScoreMembers`.
  [[nodiscard]] const sql::Value& Member(size_t index) const {
    return index == 0 ? id : row->values[index - 1];
  }
};

/// All that SQL sees of one request, beside the item.
struct Scope {
  Entity user;
  std::vector<Entity> with;
  sql::Value context;  ///< A struct of `Inputs::context`, or null.
};

/// The feature groups that a ranking reads. Thread-safe.
struct Inputs {
  struct Joined {
    std::string name;
    std::shared_ptr<Group> group;
  };

  /// What SQL can name: `item`, `user`, each of `with` and `context` as structs, and `model`.
  [[nodiscard]] std::vector<sql::Column> Columns() const;

  /// Checks the ranking's SQL against the groups, and sets `context` and `has_model`.
  [[nodiscard]] Result<void> Bind(sql::Engine& engine, const project::RankingSpec& spec);

  /// From a JSON object. kUsage, naming the field, for a value that the ranking's SQL cannot take.
  [[nodiscard]] Result<sql::Value> ParseContext(std::string_view json) const;

  [[nodiscard]] Result<Scope> ReadScope(const Visitor& visitor, Micros at) const;
  [[nodiscard]] Result<std::vector<Entity>> ReadItems(std::span<const std::string_view> ids,
                                                      Micros at, Group::Purpose purpose) const;

  /// These two need `histories`. The person is the user, or else the device's own id; empty if the
  /// visitor has neither.
  [[nodiscard]] Result<std::string> PersonOf(const Visitor& visitor) const;
  [[nodiscard]] Result<learning::History> ReadHistory(const Visitor& visitor, Micros at) const;

  /// These two give the empty values, without reading the store.
  [[nodiscard]] Scope UnknownScope(const Visitor& visitor = {}) const;
  [[nodiscard]] std::vector<Entity> UnknownItems(std::span<const std::string_view> ids) const;

  /// Of the item group's entity, or else of the column that `learn` names.
  [[nodiscard]] const sql::Type& ItemIdType() const;

  std::shared_ptr<Group> users;      ///< Null if the ranking names none.
  std::shared_ptr<Group> items;      ///< Likewise, which takes `learn`.
  std::shared_ptr<Group> histories;  ///< Null without `learn`.
  std::vector<Joined> with;
  std::vector<features::ContextField> context;  ///< The fields that its SQL names.
  bool has_model = false;
};

}  // namespace podium::serving
