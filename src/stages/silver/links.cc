#include "stages/silver/links.h"

#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/identity/logins.h"
#include "stages/identity/owners.h"
#include "stages/identity/person.h"
#include "stages/step/spans.h"

namespace podium::silver {
namespace {

using identity::kSentUser;
using sql::QuoteName;

class Linker {
 public:
  Linker(Workspace& work, const Resolution& resolution)
      : work_(work),
        resolution_(resolution),
        spec_(work.plan.spec),
        has_keys_(work.kinds.keys),
        device_(QuoteName(spec_.identity->anonymous)),
        user_(QuoteName(spec_.identity->user)) {}

  /// Gives the owners of the devices of the rows that `derivation` then has.
  Result<step::Spans> Run(Derivation& derivation) {
    const std::string logins = PODIUM_TRY(NewLogins());
    const sql::Relation new_links = PODIUM_TRY(work_.Keep("new_links", identity::Links(logins)));
    if (work_.links->base() == nullptr) {
      PODIUM_TRY(work_.links->Append(new_links.SelectAll()));
      return Owners(new_links, logins);
    }
    PODIUM_TRY(Reopen(new_links));
    const sql::Relation found = PODIUM_TRY(FindReopened(*work_.table));
    const sql::Relation rows =
        PODIUM_TRY(work_.Keep("reopened_rows", Without(found, resolution_.removed)));
    const std::string old_logins = PODIUM_TRY(ReopenedLogins(rows));
    const sql::Relation links = PODIUM_TRY(MergeLinks(new_links, identity::Links(old_logins)));
    const std::string anonymous =
        PODIUM_SQL("FROM {rows} WHERE {kSentUser} IS NULL", rows, kSentUser);
    const std::string as_sent = AsSent(work_.plan);
    derivation.rows = PODIUM_RELATION("{rows} UNION ALL SELECT {as_sent}, _position {anonymous}",
                                      derivation.rows, as_sent, anonymous);
    derivation.revisited.push_back(anonymous);
    return Owners(links, logins + " UNION ALL " + old_logins);
  }

 private:
  /// Also stages those that `where` filtered out.
  Result<std::string> NewLogins() {
    std::string logins =
        identity::Logins(spec_, has_keys_ ? resolution_.winners : resolution_.added, user_);
    if (!spec_.where && !has_keys_) return logins;
    const std::string ids = sql::QuoteNames(
        Distinct({spec_.key, {spec_.identity->anonymous, spec_.identity->user, spec_.time}}));
    const std::string is_login = identity::IsLogin(spec_, user_);
    const std::string query = PODIUM_SQL(R"(
        SELECT {ids}, 'link' AS _kind, {kArrival} FROM {judged}
        WHERE _verdict = {kFiltered} AND {is_login})",
                                         ids, kArrival, work_.judged, +kFiltered, is_login);
    const sql::Relation filtered = PODIUM_TRY(work_.Keep("filtered", query));
    PODIUM_TRY(work_.AppendState(filtered.SelectAll()));
    return logins + " UNION ALL " + identity::FilteredLogins(spec_, filtered);
  }

  [[nodiscard]] std::string DevicesThatLoseLogins() const {
    if (!work_.plan.LatestWins()) return "SELECT NULL::VARCHAR WHERE false";
    const sql::Relation& rows = has_keys_ ? resolution_.replaced_keys : resolution_.removed;
    const std::string is_login = identity::IsLogin(spec_, has_keys_ ? user_ : kSentUser);
    return PODIUM_SQL("SELECT {device} FROM {rows} WHERE {is_login}", device_, rows, is_login);
  }

  /// Finds the devices whose whole past must be looked at again.
  Result<void> Reopen(const sql::Relation& new_links) {
    const std::string unlinked = DevicesThatLoseLogins();
    const sql::Relation touched =
        PODIUM_RELATION(R"(
        SELECT anonymous_id FROM {new_links}
        UNION SELECT {device} FROM {added} WHERE {user} IS NULL
        UNION {unlinked})",
                        new_links, device_, resolution_.added, user_, unlinked);
    const sql::Relation found = PODIUM_TRY(work_.Find(*work_.links, {"anonymous_id"}, touched));
    old_links_ = PODIUM_TRY(work_.Keep("old_links", found));
    const std::string reopened = PODIUM_SQL(R"(
        SELECT anonymous_id
        FROM (SELECT anonymous_id, user_id, true AS known FROM {old_links}
              UNION ALL SELECT anonymous_id, user_id, false FROM {new_links})
        GROUP BY anonymous_id HAVING min(user_id) <> max(user_id) OR NOT bool_or(known)
        UNION {unlinked})",
                                            old_links_, new_links, unlinked);
    reopened_ = PODIUM_TRY(work_.Keep("reopened", reopened));
    return {};
  }

  [[nodiscard]] Result<sql::Relation> FindReopened(lake::TableWriter& table) const {
    return work_.Find(
        table, {spec_.identity->anonymous},
        PODIUM_RELATION("SELECT anonymous_id AS {device} FROM {reopened}", device_, reopened_));
  }

  static sql::Relation Without(const sql::Relation& rows, const sql::Relation& removed) {
    return PODIUM_RELATION("FROM {rows} WHERE _position NOT IN (SELECT _position FROM {removed})",
                           rows, removed);
  }

  Result<std::string> ReopenedLogins(const sql::Relation& rows) {
    std::string logins = identity::Logins(spec_, rows, kSentUser);
    if (!spec_.where && !has_keys_) return logins;
    const sql::Relation found = PODIUM_TRY(FindReopened(*work_.state));
    const sql::Relation state = PODIUM_TRY(
        work_.Keep("old_state", PODIUM_SQL("FROM {found} WHERE _kind IN ('link', 'key')", found)));
    if (has_keys_) {
      logins =
          identity::Logins(spec_, Without(OfKind(state, "key"), resolution_.replaced_keys), user_);
    }
    return logins + " UNION ALL " + identity::FilteredLogins(spec_, OfKind(state, "link"));
  }

  /// Stages the changed links, and gives all links of the touched devices.
  Result<sql::Relation> MergeLinks(const sql::Relation& new_links, const std::string& remade) {
    const std::string merged = PODIUM_SQL(R"(
        SELECT anonymous_id, user_id, min(first_seen) AS first_seen, max(last_seen) AS last_seen
        FROM (FROM {new_links} UNION ALL BY NAME ({remade})
              UNION ALL BY NAME (FROM {old_links} ANTI JOIN {reopened} USING (anonymous_id)))
        GROUP BY ALL)",
                                          new_links, remade, old_links_, reopened_);
    sql::Relation links = PODIUM_TRY(work_.Keep("links", merged));
    PODIUM_TRY(lake::KeyedTable(*work_.links, {"anonymous_id", "user_id"})
                   .Upsert(old_links_, links, {"first_seen", "last_seen"}));
    return links;
  }

  /// `logins` are complete for every shared device of `links`.
  Result<step::Spans> Owners(const sql::Relation& links, const std::string& logins) {
    const sql::Relation shared = PODIUM_TRY(work_.Keep(
        "shared",
        PODIUM_SQL("SELECT anonymous_id FROM {links} GROUP BY ALL HAVING count(*) > 1", links)));
    const std::string of_shared = identity::OwnerSpans(
        *spec_.identity,
        PODIUM_SQL("FROM ({logins}) SEMI JOIN {shared} USING (anonymous_id)", logins, shared));
    const std::string of_others = identity::SoleOwnerSpans(
        PODIUM_SQL("FROM {links} ANTI JOIN {shared} USING (anonymous_id)", links, shared));
    step::Spans owners{PODIUM_TRY(work_.Keep("spans", of_shared + " UNION ALL " + of_others)),
                       {"anonymous_id"}};
    PODIUM_TRY(owners.ChooseJoin(work_.engine));
    return owners;
  }

  Workspace& work_;
  const Resolution& resolution_;
  const project::SilverSpec& spec_;
  bool has_keys_;  ///< Then the state has all logins, and the table may not.
  std::string device_;
  std::string user_;
  sql::Relation old_links_;  ///< Of the devices that the new rows touch.
  sql::Relation reopened_;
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

Result<void> Stitch(Workspace& work, const Resolution& resolution, Derivation& derivation) {
  const step::Spans owners = PODIUM_TRY(Linker(work, resolution).Run(derivation));
  const project::IdentitySpec& ids = *work.plan.spec.identity;
  const std::string time = PODIUM_SQL("epoch_us(row_.{time})", QuoteName(work.plan.spec.time));
  const std::string device = PODIUM_SQL("CASE WHEN row_.{user} IS NULL THEN row_.{anonymous} END",
                                        QuoteName(ids.user), QuoteName(ids.anonymous));
  const std::string from = derivation.rows.text() + " AS row_ " + owners.LeftJoin({device}, time);
  derivation.rows = identity::Stitch(ids, from, owners.Value("user_id", time));
  return {};
}

}  // namespace podium::silver
