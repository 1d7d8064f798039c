#include "stages/features/links.h"

#include "base/text.h"
#include "io/sql/sql_text.h"
#include "stages/silver/workspace.h"

namespace podium::features {

using sql::QuoteName;

std::optional<lake::TableName> EventlessLinks(const Plan& plan) {
  if (!plan.follows_identity || (!plan.source.where && !plan.source.table.retain))
    return std::nullopt;
  return LogOf(plan.source);
}

std::optional<lake::TableName> OutlivingLinks(const Plan& plan) {
  if (!plan.follows_identity || !plan.source.table.retain || plan.source.ReplacesRows()) {
    return std::nullopt;
  }
  return lake::TableName{"identity", plan.spec.from.name};
}

std::string EventlessLinksIn(const Plan& plan, const std::string& rows) {
  const project::IdentitySpec& identity = *plan.source.identity;
  // Of a table that replaces rows, the versions have the dropped links too.
  return Format(
      "SELECT *, {0} AS _device, {1} AS _user, coalesce(epoch_us({2}), epoch_us(_received_at)) "
      "AS _time FROM {3} WHERE _kind IN ({4}) AND {0} IS NOT NULL AND {1} IS NOT NULL",
      QuoteName(identity.anonymous), QuoteName(identity.user), QuoteName(plan.source.time), rows,
      OutlivingLinks(plan) ? "'link', 'key'" : "'link'");
}

Result<std::string> EverLinked(const Workspace& work) {
  const project::SilverSpec& source = work.plan.source;
  if (!source.ReplacesRows()) return work.Scan({"identity", source.table.name.name});
  return Format(
      "(SELECT {0} AS anonymous_id, {1} AS user_id FROM {2} WHERE {0} IS NOT NULL AND {1} IS NOT "
      "NULL)",
      QuoteName(source.identity->anonymous), QuoteName(source.identity->user),
      PODIUM_TRY(work.Scan(LogOf(source))));
}

std::vector<std::string> SightingColumns(const Plan& plan) {
  return silver::Distinct(
      {{plan.source.identity->anonymous, silver::kSentUser}, silver::StoredKey(plan.source)});
}

Result<std::string> Sightings(const Workspace& work, const std::string& events) {
  const Plan& plan = work.plan;
  const auto tie = [](const std::vector<std::string>& key) {
    return key.empty() ? "0" : Format("row({})", sql::QuoteNames(key));
  };
  std::string sightings = Format(
      "SELECT {0} AS _device, {1} AS _user, _time, _from, _until, {2} AS _tie FROM {3} "
      "WHERE {0} IS NOT NULL AND {1} IS NOT NULL",
      QuoteName(plan.source.identity->anonymous), silver::kSentUser,
      tie(silver::StoredKey(plan.source)), events);
  if (const auto state = EventlessLinks(plan)) {
    sightings += Format(" UNION ALL SELECT _device, _user, _time, {}, {}, {} FROM ({})",
                        work.KnownAfter("_time"), kNever, tie(plan.source.key),
                        EventlessLinksIn(plan, PODIUM_TRY(work.Scan(*state))));
  }
  return Format("({})", sightings);
}

}  // namespace podium::features
