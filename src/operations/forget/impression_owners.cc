#include "operations/forget/impression_owners.h"

#include <algorithm>

#include "stages/identity/logins.h"
#include "stages/identity/owners.h"
#include "stages/identity/person.h"

namespace podium::operations {
namespace {

/// A query of the spans in which users own devices.
Result<std::string> SpansForRequests(Erasure& erasure, const sql::Relation& requests) {
  std::string logins = PODIUM_SQL("SELECT anonymous_id, user_id, seen FROM {requests}", requests);
  project::IdentitySpec rule;
  for (const project::SilverSpec& spec : erasure.readers.silver) {
    if (!spec.identity) continue;
    rule = *spec.identity;
    if (const auto links = erasure.Before(Companion(TableRole::kIdentity, spec.table.name))) {
      const sql::Relation rows = PODIUM_TRY(links->Scan());
      logins += PODIUM_SQL(R"( UNION ALL SELECT anonymous_id::VARCHAR, user_id::VARCHAR,
          unnest([first_seen, last_seen]) FROM {rows})",
                           rows);
    }
    const lake::TablePtr table = erasure.Before(spec.table.name);
    if (table == nullptr) continue;
    const std::string stored =
        identity::Logins(spec, PODIUM_TRY(table->Scan()), identity::kSentUser);
    // The table may not have been built with those columns yet.
    if (!erasure.engine.Describe(stored)) continue;
    logins += PODIUM_SQL(
        " UNION ALL SELECT anonymous_id::VARCHAR, user_id::VARCHAR, seen FROM ({stored})", stored);
  }
  return identity::OwnerSpans(rule, PODIUM_SQL(R"(
      SELECT DISTINCT *, 0 AS tie FROM ({logins}) WHERE user_id IS NOT NULL
        AND anonymous_id IN (SELECT anonymous_id FROM {requests} WHERE user_id IS NULL))",
                                               logins, requests));
}

/// A query of (name, id, owner) for the ids in `with` that are one user's alone.
Result<std::string> OwnersOfJoinedIds(Erasure& erasure) {
  const project::Project& project = erasure.readers;
  std::string owners = "SELECT '' AS name, '' AS id, '' AS owner WHERE false";
  for (const project::RankingSpec& ranking : project.rankings) {
    for (const auto& [name, group] : ranking.with) {
      const auto spec = std::ranges::find(project.features, group, &project::FeatureSpec::name);
      const project::SilverSpec* source = project.FindSilver(spec->from);
      const lake::TablePtr table = erasure.Before(spec->from);
      const std::string& entity = spec->entity.name;
      if (source == nullptr || table == nullptr || !HasColumn(*table, source->person) ||
          !HasColumn(*table, entity)) {
        continue;
      }
      const sql::Relation rows = PODIUM_TRY(table->Scan());
      owners += PODIUM_SQL(R"(
          UNION SELECT {name}, {entity}::VARCHAR, min({person})::VARCHAR FROM {rows} GROUP BY {entity}
          HAVING min({person}) = max({person}) AND count({person}) = count(*))",
                           sql::QuoteText(name), sql::QuoteName(entity),
                           sql::QuoteName(source->person), rows);
    }
  }
  return owners;
}

}  // namespace

Result<std::string> OwnersOfImpressions(Erasure& erasure, const lake::Table& impressions) {
  const sql::Relation records = PODIUM_TRY(erasure.RawRecords(impressions));
  const sql::Relation requests = PODIUM_TRY(erasure.Keep(PODIUM_SQL(R"sql(
      SELECT _position, event_time AS seen, unnest(from_json(_data,
        '{{"user_id": "VARCHAR", "anonymous_id": "VARCHAR", "with": "MAP(VARCHAR, VARCHAR)"}}'))
      FROM {records} WHERE _problem IS NULL AND json_valid(_data))sql",
                                                                    records)));
  const std::string spans = PODIUM_TRY(SpansForRequests(erasure, requests));
  const std::string joined = PODIUM_TRY(OwnersOfJoinedIds(erasure));
  return PODIUM_SQL(R"(
      SELECT _position, user_id, true FROM {requests} WHERE user_id IS NOT NULL
      UNION ALL
      SELECT _position, span.user_id, true
      FROM (FROM {requests} WHERE user_id IS NULL) AS request
      ASOF JOIN ({spans}) AS span
        ON request.anonymous_id = span.anonymous_id AND epoch_us(seen) >= _from
      UNION ALL
      SELECT _position, owner, true
      FROM (SELECT _position, unnest(map_keys("with")) AS name, unnest(map_values("with")) AS id
            FROM {requests} WHERE user_id IS NULL AND anonymous_id IS NULL)
      JOIN ({joined}) USING (name, id))",
                    requests, spans, joined);
}

}  // namespace podium::operations
