#pragma once

#include "serving/ranking/inputs.h"

namespace podium::serving {

/// Where a request holds one of the values that SQL names as `side.member`.
struct MemberPlace {
  enum class Side { kItem, kUser, kWith, kContext };

  /// `columns` are those of `Inputs::Columns`. Nothing if they have no such member.
  static std::optional<MemberPlace> Find(const std::vector<sql::Column>& columns,
                                         std::string_view side, std::string_view member);

  [[nodiscard]] const sql::Value& In(const Scope& scope, const Entity& item) const {
    if (side == Side::kItem) return item.Member(index);
    if (side == Side::kUser) return scope.user.Member(index);
    if (side == Side::kWith) return scope.with[group].Member(index);
    return scope.context.is_null ? scope.context : scope.context.parts[index];
  }

  Side side = Side::kItem;
  size_t group = 0;  ///< Among the `with` groups.
  size_t index = 0;
  sql::Type type;  ///< As SQL sees it.
};

}  // namespace podium::serving
