#include "stages/silver/identity.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/silver/judge/judge.h"
#include "stages/silver/logins.h"
#include "tables/state/record_index.h"

namespace podium::silver {
namespace {

using sql::QuoteName;

class Linker {
 public:
  Linker(Workspace& work, const Resolution& resolution)
      : work_(work),
        resolution_(resolution),
        spec_(work.plan.spec),
        device_(QuoteName(spec_.identity->anonymous)),
        user_(QuoteName(spec_.identity->user)) {}

  Result<Stitching> Run() {
    const std::string new_sightings = PODIUM_TRY(SightNewRows());
    const std::string new_links = PODIUM_TRY(work_.Keep("new_links", LinksOf(new_sightings)));
    std::string links = new_links;
    std::string sightings = new_sightings;
    std::string rows = PODIUM_TRY(work_.Find({.columns = work_.table.columns}, {}, ""));
    if (work_.links.writer->base() == nullptr) {
      PODIUM_TRY(Workspace::Append(work_.links, "FROM " + links));
    } else {
      PODIUM_TRY(Reopen(new_links));
      rows = reopened_rows_;
      const std::string old_sightings = PODIUM_TRY(SightReopenedRows());
      sightings += " UNION ALL " + old_sightings;
      links = PODIUM_TRY(MergeLinks(new_links, old_sightings));
    }
    return Stitching{PODIUM_TRY(Owners(links, sightings)),
                     PODIUM_SQL("(FROM {rows} WHERE {kSentUser} IS NULL)", rows, kSentUser)};
  }

 private:
  static std::string LinksOf(const std::string& sightings) {
    return PODIUM_SQL(
        "SELECT anonymous_id, user_id, min(seen) AS first_seen, max(seen) AS last_seen "
        "FROM ({sightings}) GROUP BY ALL",
        sightings);
  }

  Result<std::string> SightNewRows() {
    std::string sightings =
        Logins(spec_, work_.kinds.keys ? resolution_.standing : resolution_.fresh, user_);
    if (!spec_.where && !work_.kinds.keys) return sightings;
    const std::vector<std::string> kept =
        Distinct({spec_.key, {spec_.identity->anonymous, spec_.identity->user, spec_.time}});
    const std::string filtered = PODIUM_TRY(work_.Keep(
        "filtered",
        PODIUM_SQL(
            "SELECT {kept}, 'link' AS _kind, _batch_id, _sequence, _received_at FROM {judged} "
            "WHERE _verdict = {kFiltered} AND {device} IS NOT NULL AND {user} IS NOT NULL",
            sql::QuoteNames(kept), work_.judged, +kFiltered, device_, user_)));
    PODIUM_TRY(Workspace::Append(work_.state, "FROM " + filtered));
    return sightings + " UNION ALL " + FilteredLogins(spec_, filtered);
  }

  [[nodiscard]] std::string DevicesThatLoseLogins() const {
    if (!work_.plan.LatestWins()) return "SELECT NULL::VARCHAR WHERE false";
    const bool has_keys = work_.kinds.keys;
    return Format("SELECT {0} FROM {1} WHERE {0} IS NOT NULL AND {2} IS NOT NULL", device_,
                  has_keys ? resolution_.replaced_keys : resolution_.removed,
                  has_keys ? user_ : kSentUser);
  }

  /// Finds the devices whose whole past must be looked at again, and reads their rows.
  Result<void> Reopen(const std::string& new_links) {
    const std::string unlinked = DevicesThatLoseLogins();
    const std::string touched = PODIUM_SQL(
        "(SELECT anonymous_id FROM {new_links} UNION SELECT {device} FROM {fresh} WHERE {user} IS "
        "NULL UNION {unlinked})",
        new_links, device_, resolution_.fresh, user_, unlinked);
    old_links_ = PODIUM_TRY(work_.Keep(
        "old_links", "FROM " + PODIUM_TRY(work_.Find(work_.links, {"anonymous_id"}, touched))));
    reopened_ = PODIUM_TRY(work_.Keep(
        "reopened",
        PODIUM_SQL(
            "SELECT anonymous_id FROM (SELECT anonymous_id, user_id, true AS known FROM "
            "{old_links} "
            "UNION ALL SELECT anonymous_id, user_id, false FROM {new_links}) GROUP BY anonymous_id "
            "HAVING min(user_id) <> max(user_id) OR NOT bool_or(known) UNION {unlinked}",
            old_links_, new_links, unlinked)));
    reopened_rows_ = PODIUM_TRY(work_.Keep(
        "reopened_rows", Format("FROM {} WHERE _position NOT IN (SELECT _position FROM {})",
                                PODIUM_TRY(FindReopened(work_.table)), resolution_.removed)));
    return {};
  }

  [[nodiscard]] Result<std::string> FindReopened(const Target& target) const {
    return work_.Find(
        target, {spec_.identity->anonymous},
        PODIUM_SQL("(SELECT anonymous_id AS {device} FROM {reopened})", device_, reopened_));
  }

  Result<std::string> SightReopenedRows() {
    std::string sightings = Logins(spec_, reopened_rows_, kSentUser);
    if (!spec_.where && !work_.kinds.keys) return sightings;
    const std::string state =
        PODIUM_TRY(work_.Keep("old_state", Format("FROM {} WHERE _kind IN ('link', 'key')",
                                                  PODIUM_TRY(FindReopened(work_.state)))));
    if (work_.kinds.keys) {
      const std::string standing = PODIUM_SQL(
          "(FROM {state} WHERE _kind = 'key' AND _position NOT IN (SELECT _position FROM "
          "{replaced_keys}))",
          state, resolution_.replaced_keys);
      sightings = Logins(spec_, standing, user_);
    }
    return sightings + " UNION ALL " +
           FilteredLogins(spec_, PODIUM_SQL("(FROM {state} WHERE _kind = 'link')", state));
  }

  /// Stages the changed links, and gives all links of the touched devices.
  Result<std::string> MergeLinks(const std::string& new_links, const std::string& old_sightings) {
    std::string links = PODIUM_TRY(
        work_.Keep("links", Format("SELECT anonymous_id, user_id, min(first_seen) AS first_seen, "
                                   "max(last_seen) AS last_seen "
                                   "FROM (FROM {} UNION ALL BY NAME ({}) UNION ALL BY NAME "
                                   "(FROM {} ANTI JOIN {} USING (anonymous_id))) GROUP BY ALL",
                                   new_links, LinksOf(old_sightings), old_links_, reopened_)));
    const std::string same =
        lake::SameValues(sql::NamesOf(work_.links.columns), "later", "earlier");
    PODIUM_TRY(work_.links.writer->Delete(PODIUM_SQL(
        "SELECT _position FROM {old_links} AS earlier ANTI JOIN {links} AS later ON {same}",
        old_links_, links, same)));
    PODIUM_TRY(Workspace::Append(
        work_.links, PODIUM_SQL("FROM {links} AS later ANTI JOIN {old_links} AS earlier ON {same}",
                                links, old_links_, same)));
    return links;
  }

  /// `sightings` are complete for every shared device of `links`.
  Result<Spans> Owners(const std::string& links, const std::string& sightings) {
    const std::string shared = PODIUM_TRY(work_.Keep(
        "shared",
        PODIUM_SQL("SELECT anonymous_id FROM {links} GROUP BY ALL HAVING count(*) > 1", links)));
    // Each step gives a user the anonymous events since the step before, up to `_until`.
    std::string steps = Format(
        "(SELECT anonymous_id, user_id, {} AS _until FROM timeline QUALIFY row_number() OVER "
        "(PARTITION BY anonymous_id ORDER BY {} DESC) = 1)",
        kEndOfTime, ReplaceAll(kLoginOrder, ",", " DESC,"));
    if (!spec_.identity->last_user_wins) {
      steps += PODIUM_SQL(
          " UNION ALL (SELECT anonymous_id, user_id, epoch_us(seen) + 1 FROM timeline QUALIFY "
          "row_number() OVER (PARTITION BY anonymous_id, seen ORDER BY {kLoginOrder}) = 1)",
          kLoginOrder);
    }
    return Spans::Keep(
        work_,
        Format(
            "WITH timeline AS MATERIALIZED (FROM ({0}) SEMI JOIN {1} USING (anonymous_id)), "
            "turns AS (FROM ({2}) QUALIFY user_id IS DISTINCT FROM lead(user_id) OVER {3}) "
            "SELECT anonymous_id AS _key0, user_id, coalesce(lag(_until) OVER {3}, {4}) AS _from, "
            "_until FROM turns UNION ALL "
            "SELECT anonymous_id, user_id, {4}, {5} FROM {6} ANTI JOIN {1} USING (anonymous_id)",
            sightings, shared, steps, "(PARTITION BY anonymous_id ORDER BY _until)",
            kBeginningOfTime, kEndOfTime, links),
        1);
  }

  Workspace& work_;
  const Resolution& resolution_;
  const project::SilverSpec& spec_;
  std::string device_;
  std::string user_;
  std::string old_links_;
  std::string reopened_;
  std::string reopened_rows_;
};

}  // namespace

std::vector<sql::Column> LinkColumns(const Plan& plan) {
  const sql::Column* user =
      plan.spec.identity ? sql::FindColumn(plan.fields, plan.spec.identity->user) : nullptr;
  return {{"anonymous_id", {}},
          {"user_id", user != nullptr ? user->type : sql::Type()},
          {"first_seen", {sql::Kind::kTimestampTz}},
          {"last_seen", {sql::Kind::kTimestampTz}}};
}

Result<Stitching> UpdateLinks(Workspace& work, const Resolution& resolution) {
  return Linker(work, resolution).Run();
}

std::string Stitch(const Plan& plan, const Spans& owners, const std::string& rows) {
  const std::string device = QuoteName(plan.spec.identity->anonymous);
  const std::string user = QuoteName(plan.spec.identity->user);
  const std::string time = Format("epoch_us(row_.{})", QuoteName(plan.spec.time));
  const std::string device_if_anonymous =
      PODIUM_SQL("CASE WHEN row_.{user} IS NULL THEN row_.{device} END", user, device);
  return Format(
      "(SELECT *, coalesce({0}::VARCHAR, 'anon:' || {1}) AS person_id FROM "
      "(SELECT row_.* REPLACE (coalesce(row_.{0}, {2}) AS {0}), row_.{0} AS {3} FROM {4}))",
      user, device, owners.Value("user_id", time), kSentUser,
      owners.JoinTo(rows, {device_if_anonymous}, time));
}

}  // namespace podium::silver
