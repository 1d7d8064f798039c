#include <algorithm>
#include <array>

#include "base/text.h"
#include "project/specs/table_specs.h"

namespace podium::project {
namespace {

/// What producers send when they have no id.
constexpr auto kBlockedIds =
    std::to_array<const char*>({"", "null", "undefined", "none", "nan", "anonymous",
                                "[object object]", "-1", "00000000-0000-0000-0000-000000000000"});

/// A parser of the name of a column that has one of `types`.
auto IdColumn(const SilverSpec& table, Names types) {
  return [&table, types = std::move(types)](const Yaml& value) -> Result<std::string> {
    const ColumnSpec& column = *PODIUM_TRY(ResolveColumn(table, PODIUM_TRY(ColumnRefOf(value))));
    const std::string type = column.cast.type.ToString();
    if (std::ranges::contains(types, type)) return column.name;
    return Invalid(value.place(),
                   Format("`{}` cannot use `{}`, whose type is {}", value.key, column.name, type),
                   "declare it as " + Join(types, " or "));
  };
}

}  // namespace

Result<void> ReadIdentity(const Yaml& entry, SilverSpec& table) {
  IdentitySpec& identity = table.identity.emplace();
  identity.blocked.assign(kBlockedIds.begin(), kBlockedIds.end());
  PODIUM_TRY(
      ReadKeys(entry, "`identity`",
               {{"user", IdColumn(table, {"string", "int", "long"}), identity.user, "user_id"},
                {"anonymous", IdColumn(table, {"string"}), identity.anonymous, "anonymous_id"},
                {"rule", Either("next", false, "last", true), identity.last_user_wins},
                {"blocked", LiteralsOf, identity.blocked}}));
  if (identity.user == identity.anonymous) {
    return Invalid(entry.place(), "`user` and `anonymous` are the same column",
                   "name the device's or cookie's id in `anonymous`");
  }
  if (table.time.empty()) {
    return Invalid(entry.place(), "`identity` needs `time`",
                   "add `time` with the event-time column");
  }
  for (std::string& id : identity.blocked) id = ToLower(id);
  return {};
}

}  // namespace podium::project
