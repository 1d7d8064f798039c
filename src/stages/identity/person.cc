#include "stages/identity/person.h"

#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::identity {

std::string AnonymousPerson(std::string_view device) {
  return std::string(kAnonymousPrefix).append(device);
}

std::string_view WithoutAnonymousPrefix(std::string_view person) {
  return person.starts_with(kAnonymousPrefix) ? person.substr(kAnonymousPrefix.size()) : person;
}

std::string PersonSql(std::string_view user, std::string_view device, std::string_view prefix) {
  return PODIUM_SQL("coalesce({user}, {prefix} || {device})", user, sql::QuoteText(prefix), device);
}

bool IsStitched(const project::SilverSpec& table, std::string_view column) {
  return table.identity && (column == table.identity->user || column == kPerson);
}

std::string SentColumn(const project::SilverSpec& table, const std::string& column) {
  return table.identity && column == table.identity->user ? kSentUser : column;
}

std::vector<std::string> StoredKey(const project::SilverSpec& table) {
  std::vector<std::string> key = table.key;
  for (std::string& column : key) column = SentColumn(table, column);
  return key;
}

sql::Relation Stitch(const project::IdentitySpec& spec, const std::string& from,
                     const std::string& owner) {
  const std::string user = sql::QuoteName(spec.user);
  const std::string person = PersonSql(user + "::VARCHAR", sql::QuoteName(spec.anonymous));
  return PODIUM_RELATION(R"(
      SELECT *, {person} AS {kPerson}
      FROM (SELECT row_.* REPLACE (coalesce(row_.{user}, {owner}) AS {user}),
              row_.{user} AS {kSentUser}
            FROM {from}))",
                         person, kPerson, user, owner, kSentUser, from);
}

}  // namespace podium::identity
