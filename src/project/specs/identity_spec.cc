#include <algorithm>

#include "base/text.h"
#include "project/specs/table_specs.h"
#include "project/yaml/source_text.h"

namespace podium::project {
namespace {

/// The column that `role` names, which has one of `types`.
Result<std::string> IdColumn(const Yaml& entry, const std::string& role, const Names& types,
                             const SilverSpec& table) {
  const Yaml& value = *PODIUM_TRY(Needed(entry, role, "`identity`", role + "_id"));
  const ColumnRef name{PODIUM_TRY(TextOf(value)), value.place()};
  const ColumnSpec& column = *PODIUM_TRY(ResolveColumn(table, name));
  const std::string type = column.cast.type.ToString();
  if (!std::ranges::contains(types, type)) {
    return Invalid(name.place,
                   Format("`{}` cannot use `{}`, whose type is {}", role, column.name, type),
                   "declare it as " + Join(types, " or "));
  }
  return column.name;
}

}  // namespace

Result<IdentitySpec> ParseIdentity(const Yaml& entry, const SilverSpec& table) {
  PODIUM_TRY(CheckKeys(entry, "`identity`", {"user", "anonymous", "rule", "blocked"}));
  IdentitySpec identity;
  identity.user = PODIUM_TRY(IdColumn(entry, "user", {"string", "int", "long"}, table));
  identity.anonymous = PODIUM_TRY(IdColumn(entry, "anonymous", {"string"}, table));
  if (identity.user == identity.anonymous) {
    return Invalid(entry.place(), "`user` and `anonymous` are the same column",
                   "name the device's or cookie's id in `anonymous`");
  }
  if (table.time.empty()) {
    return Invalid(entry.place(), "`identity` needs `time`",
                   "add `time` with the event-time column");
  }
  if (const Yaml* rule = entry.Find("rule")) {
    identity.last_user_wins = PODIUM_TRY(ChoiceOf(*rule, {"next", "last"})) == "last";
  }
  identity.blocked = {"",
                      "null",
                      "undefined",
                      "none",
                      "nan",
                      "anonymous",
                      "[object object]",
                      "-1",
                      "00000000-0000-0000-0000-000000000000"};
  PODIUM_TRY(Read(entry, "blocked", LiteralsOf, identity.blocked));
  for (std::string& id : identity.blocked) id = ToLower(id);
  return identity;
}

}  // namespace podium::project
