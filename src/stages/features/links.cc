#include "stages/features/links.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/silver/workspace.h"

namespace podium::features {
namespace {

using sql::QuoteName;

lake::TableName LinksOf(const project::SilverSpec& table) {
  return lake::TableName::Of(TableRole::kIdentity, table.table.name.name);
}

}  // namespace

std::optional<lake::TableName> EventlessLinks(const Plan& plan) {
  if (!plan.follows_identity || (!plan.source.where && !plan.source.table.retain))
    return std::nullopt;
  return LogOf(plan.source);
}

std::optional<lake::TableName> OutlivingLinks(const Plan& plan) {
  if (!plan.follows_identity || !plan.source.table.retain || plan.source.ReplacesRows()) {
    return std::nullopt;
  }
  return LinksOf(plan.source);
}

Relation DroppedLinksIn(const Plan& plan, const Relation& rows) {
  const project::IdentitySpec& identity = *plan.source.identity;
  // In a table that replaces rows, the versions have the dropped links too.
  const std::string kinds = RetainedLinksTable(plan) ? "'link', 'key'" : "'link'";
  return PODIUM_RELATION(R"(
      SELECT *, {anonymous} AS _device, {user} AS _user,
             coalesce(epoch_us({time}), epoch_us(_received_at)) AS _time
      FROM {rows}
      WHERE _kind IN ({kinds}) AND {anonymous} IS NOT NULL AND {user} IS NOT NULL)",
      QuoteName(identity.anonymous), QuoteName(identity.user), QuoteName(plan.source.time), rows, kinds);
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
  const Relation log = PODIUM_TRY(work.Scan(LogOf(source)));
  return PODIUM_RELATION(R"(
      SELECT {anonymous} AS _device, {user} AS _user FROM {log}
      WHERE {anonymous} IS NOT NULL AND {user} IS NOT NULL)",
      QuoteName(source.identity->anonymous), QuoteName(source.identity->user), log);
}

std::vector<std::string> LoginColumns(const Plan& plan) {
  return silver::Distinct(
      {{plan.source.identity->anonymous, silver::kSentUser}, silver::StoredKey(plan.source)});
}

Result<Relation> Logins(const Workspace& work, const Relation& events) {
  const Plan& plan = work.plan;
  const auto tie_of = [](const std::vector<std::string>& key) {
    return key.empty() ? "0" : Format("row({})", sql::QuoteNames(key));
  };
  std::string tie = tie_of(silver::StoredKey(plan.source));
  std::string logins = PODIUM_SQL(R"(
      SELECT {anonymous} AS _device, {kSentUser} AS _user, _time, _from, _until, {tie} AS _tie
      FROM {events} WHERE {anonymous} IS NOT NULL AND {kSentUser} IS NOT NULL)",
      QuoteName(plan.source.identity->anonymous), silver::kSentUser, tie, events);
  if (const auto log = DroppedLinksTable(plan)) {
    const Relation dropped = DroppedLinksIn(plan, PODIUM_TRY(work.Scan(*log)));
    const std::string from = work.KnownAfter("_time");
    tie = tie_of(plan.source.key);
    logins += PODIUM_SQL(" UNION ALL SELECT _device, _user, _time, {from}, {kNever}, {tie} FROM {dropped}",
                         from, kNever, tie, dropped);
  }
  return Relation::Query(logins);
}

}  // namespace podium::features
