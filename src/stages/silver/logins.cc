#include "stages/silver/logins.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::silver {
namespace {

using sql::QuoteName;

std::string TimeOf(const project::SilverSpec& spec) {
  return Format("event.{}::TIMESTAMPTZ", QuoteName(spec.time));
}

std::string LoginsAt(const project::SilverSpec& spec, const std::string& rows,
                     const std::string& user, const std::string& time) {
  return Format(
      "SELECT event.{0} AS anonymous_id, event.{1} AS user_id, {2} AS seen, {3} AS tie "
      "FROM {4} AS event WHERE event.{0} IS NOT NULL AND event.{1} IS NOT NULL",
      QuoteName(spec.identity->anonymous), user, time, LoginTie(spec, user, "event."), rows);
}

}  // namespace

std::string LoginTie(const project::SilverSpec& spec, const std::string& user,
                     const std::string& prefix) {
  if (spec.key.empty()) return "0";
  std::vector<std::string> parts;
  parts.reserve(spec.key.size());
  for (const std::string& name : spec.key) {
    const std::string part = prefix + (name == spec.identity->user ? user : QuoteName(name));
    // Engines disagree on where a null sorts inside a row.
    parts.push_back(spec.row_hash ? PODIUM_SQL("{part} IS NULL, {part}", part) : part);
  }
  return Format("row({})", Join(parts, ", "));
}

std::string Logins(const project::SilverSpec& spec, const std::string& rows,
                   const std::string& user) {
  return LoginsAt(spec, rows, user, TimeOf(spec));
}

std::string FilteredLogins(const project::SilverSpec& spec, const std::string& rows) {
  // `time` is not required of such a row.
  return LoginsAt(spec, rows, QuoteName(spec.identity->user),
                  Format("coalesce({}, _received_at)", TimeOf(spec)));
}

}  // namespace podium::silver
