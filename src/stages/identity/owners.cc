#include "stages/identity/owners.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "stages/identity/logins.h"
#include "stages/step/spans.h"

namespace podium::identity {

using step::kBeginningOfTime;
using step::kEndOfTime;

std::string OwnerSpans(const project::IdentitySpec& spec, const std::string& logins) {
  // Each step gives a user the anonymous events since the step before, up to `_until`.
  const std::string last_first = ReplaceAll(kLoginOrder, ",", " DESC,") + " DESC";
  std::string steps = PODIUM_SQL(R"(
      (SELECT anonymous_id, user_id, {kEndOfTime} AS _until FROM timeline
       QUALIFY row_number() OVER (PARTITION BY anonymous_id ORDER BY {last_first}) = 1))",
                                 kEndOfTime, last_first);
  if (!spec.last_user_wins) {
    steps += PODIUM_SQL(R"(
        UNION ALL
        (SELECT anonymous_id, user_id, epoch_us(seen) + 1 FROM timeline
         QUALIFY row_number() OVER (PARTITION BY anonymous_id, seen ORDER BY {kLoginOrder}) = 1))",
                        kLoginOrder);
  }
  const std::string_view in_turn = "(PARTITION BY anonymous_id ORDER BY _until)";
  return PODIUM_SQL(R"(
      WITH timeline AS MATERIALIZED ({logins}),
        turns AS (FROM ({steps}) QUALIFY user_id IS DISTINCT FROM lead(user_id) OVER {in_turn})
      SELECT anonymous_id, user_id,
        coalesce(lag(_until) OVER {in_turn}, {kBeginningOfTime}) AS _from, _until
      FROM turns)",
                    logins, steps, in_turn, kBeginningOfTime);
}

std::string SoleOwnerSpans(const std::string& links) {
  return PODIUM_SQL(R"(
      SELECT anonymous_id, user_id, {kBeginningOfTime} AS _from, {kEndOfTime} AS _until
      FROM ({links}))",
                    kBeginningOfTime, kEndOfTime, links);
}

std::string LastLogins(const std::string& logins) {
  return PODIUM_SQL(R"(
      SELECT anonymous_id, arg_max(user_id, ({kLoginOrder})) AS user_id, max(seen) AS seen
      FROM ({logins}) GROUP BY anonymous_id)",
                    kLoginOrder, logins);
}

std::string LastLoginsOfLinks(const sql::Relation& links) {
  const std::string_view last_first = "PARTITION BY anonymous_id ORDER BY last_seen DESC";
  return PODIUM_SQL(R"(
      SELECT anonymous_id, user_id, last_seen AS seen, lead(last_seen) OVER ({last_first}) AS shared_until
      FROM {links} QUALIFY row_number() OVER ({last_first}) = 1)",
                    last_first, links);
}

}  // namespace podium::identity
