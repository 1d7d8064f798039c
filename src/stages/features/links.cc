#include "stages/features/links.h"

#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/identity/logins.h"

namespace podium::features {
namespace {

using sql::QuoteName;

lake::TableName LinksOf(const project::SilverSpec& table) {
  return lake::TableName::Of(TableRole::kIdentity, table.table.name.name);
}

}  // namespace

std::optional<lake::TableName> DroppedLinksTable(const Plan& plan) {
  if (!plan.follows_identity || (!plan.source.where && !plan.source.table.retain))
    return std::nullopt;
  return LogOf(plan.source);
}

std::optional<lake::TableName> RetainedLinksTable(const Plan& plan) {
  if (!plan.follows_identity || !plan.source.table.retain || plan.source.ReplacesRows()) {
    return std::nullopt;
  }
  return LinksOf(plan.source);
}

Relation DroppedLinksIn(const Plan& plan, const Relation& rows) {
  const std::string user = QuoteName(plan.source.identity->user);
  const std::string is_login = identity::IsLogin(plan.source, user);
  // In a table that replaces rows, the versions have the dropped links too.
  const std::string kinds = RetainedLinksTable(plan) ? "'link', 'key'" : "'link'";
  return PODIUM_RELATION(R"(
      SELECT *, {anonymous} AS _device, {user} AS _user,
             coalesce(epoch_us({time}), epoch_us(_received_at)) AS _time
      FROM {rows} WHERE _kind IN ({kinds}) AND {is_login})",
                         QuoteName(plan.source.identity->anonymous), user,
                         QuoteName(plan.source.time), rows, kinds, is_login);
}

Relation LinksIn(const Relation& rows) {
  return PODIUM_RELATION(R"(
      SELECT *, anonymous_id AS _device, user_id AS _user, epoch_us(first_seen) AS _time,
             epoch_us(first_seen) AS _from, {kNever} AS _until
      FROM {rows})",
                         kNever, rows);
}

Result<Relation> EverLinked(const Workspace& work) {
  const project::SilverSpec& source = work.plan.source;
  if (!source.ReplacesRows()) return LinksIn(PODIUM_TRY(work.Scan(LinksOf(source))));
  const std::string user = QuoteName(source.identity->user);
  const Relation logins =
      Where(PODIUM_TRY(work.Scan(LogOf(source))), identity::IsLogin(source, user));
  return PODIUM_RELATION("SELECT {anonymous} AS _device, {user} AS _user FROM {logins}",
                         QuoteName(source.identity->anonymous), user, logins);
}

std::vector<std::string> LoginColumns(const Plan& plan) {
  return silver::Distinct(
      {{plan.source.identity->anonymous, kSentUser}, identity::StoredKey(plan.source)});
}

Result<Relation> Logins(const Workspace& work, const Relation& events) {
  const project::SilverSpec& source = work.plan.source;
  const std::string is_login = identity::IsLogin(source, kSentUser);
  std::string tie = identity::LoginTie(source, kSentUser);
  std::string logins =
      PODIUM_SQL(R"(
      SELECT {anonymous} AS _device, {kSentUser} AS _user, _time, _from, _until, {tie} AS tie
      FROM {events} WHERE {is_login})",
                 QuoteName(source.identity->anonymous), kSentUser, tie, events, is_login);
  if (const auto log = DroppedLinksTable(work.plan)) {
    const Relation dropped = DroppedLinksIn(work.plan, PODIUM_TRY(work.Scan(*log)));
    const std::string from = work.KnownAfter("_time");
    tie = identity::LoginTie(source, QuoteName(source.identity->user));
    logins += PODIUM_SQL(
        " UNION ALL SELECT _device, _user, _time, {from}, {kNever}, {tie} FROM {dropped}", from,
        kNever, tie, dropped);
  }
  return Relation::Query(logins);
}

}  // namespace podium::features
