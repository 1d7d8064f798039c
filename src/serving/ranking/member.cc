#include "serving/ranking/member.h"

namespace podium::serving {

std::optional<MemberPlace> MemberPlace::Find(const std::vector<sql::Column>& columns,
                                             std::string_view side, std::string_view member) {
  const sql::Column* whole = sql::FindColumn(columns, side);
  const sql::Column* part =
      whole != nullptr ? sql::FindColumn(whole->type.children, member) : nullptr;
  if (part == nullptr) return std::nullopt;
  MemberPlace place{.index = static_cast<size_t>(part - whole->type.children.data()),
                    .type = part->type};
  if (whole->name == "user") {
    place.side = Side::kUser;
  } else if (whole->name == "context") {
    place.side = Side::kContext;
  } else if (whole->name != "item") {
    place.side = Side::kWith;
    place.group = whole - columns.data() - (columns[1].name == "user" ? 2 : 1);
  }
  return place;
}

}  // namespace podium::serving
