#include "stages/identity/logins.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::identity {
namespace {

using sql::QuoteName;

std::string TimeOf(const project::SilverSpec& spec) {
  return PODIUM_SQL("event.{time}::TIMESTAMPTZ", QuoteName(spec.time));
}

std::string LoginsAt(const project::SilverSpec& spec, const sql::Relation& rows,
                     const std::string& user, const std::string& time) {
  const std::string tie = LoginTie(spec, user, "event.");
  const std::string is_login = IsLogin(spec, user, "event.");
  // Serving hashes this text.
  return PODIUM_SQL(
      "SELECT event.{anonymous} AS anonymous_id, event.{user} AS user_id, {time} AS seen, "
      "{tie} AS tie FROM {rows} AS event WHERE {is_login}",
      QuoteName(spec.identity->anonymous), user, time, tie, rows, is_login);
}

}  // namespace

std::string IsLogin(const project::SilverSpec& spec, const std::string& user,
                    const std::string& prefix) {
  return PODIUM_SQL("{prefix}{anonymous} IS NOT NULL AND {prefix}{user} IS NOT NULL", prefix,
                    QuoteName(spec.identity->anonymous), user);
}

std::string LoginTie(const project::SilverSpec& spec, const std::string& user,
                     const std::string& prefix) {
  if (spec.key.empty()) return "0";
  const std::string parts = JoinEach(spec.key, ", ", [&](const std::string& name) {
    const std::string part = prefix + (name == spec.identity->user ? user : QuoteName(name));
    // Engines disagree on where a null sorts inside a row.
    return spec.row_hash ? PODIUM_SQL("{part} IS NULL, {part}", part) : part;
  });
  return PODIUM_SQL("row({parts})", parts);
}

std::string LoginSortKey(const project::SilverSpec& spec, const std::string& user,
                         const std::string& time) {
  const std::string tie = LoginTie(spec, user);
  return PODIUM_SQL("create_sort_key(({time}, {tie}, {user}), 'ASC NULLS LAST')", time, tie, user);
}

std::string Logins(const project::SilverSpec& spec, const sql::Relation& rows,
                   const std::string& user) {
  return LoginsAt(spec, rows, user, TimeOf(spec));
}

std::string FilteredLogins(const project::SilverSpec& spec, const sql::Relation& rows) {
  return LoginsAt(spec, rows, QuoteName(spec.identity->user),
                  "coalesce(" + TimeOf(spec) + ", _received_at)");
}

std::string Links(const std::string& logins) {
  return PODIUM_SQL(R"(
      SELECT anonymous_id, user_id, min(seen) AS first_seen, max(seen) AS last_seen
      FROM ({logins}) GROUP BY ALL)",
                    logins);
}

}  // namespace podium::identity
