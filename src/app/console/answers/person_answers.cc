#include <algorithm>

#include "app/console/answers/answers.h"
#include "app/console/answers/rows.h"
#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/identity/owners.h"
#include "stages/identity/person.h"
#include "tables/lake/views.h"

namespace podium::console {
namespace {

using operations::Session;
using sql::QuoteName;
using sql::QuoteText;

constexpr int64_t kMostEvents = 200;

/// The column that says whose a row is; empty if there is none.
std::string PersonColumn(const project::Project& project, const project::SilverSpec& spec) {
  if (spec.identity) return identity::kPerson;
  if (!spec.person.empty()) return spec.person;
  for (const project::FeatureSpec& group : project.features) {
    const bool is_user = group.is_history || std::ranges::contains(project.rankings, group.name,
                                                                   &project::RankingSpec::user);
    if (is_user && group.from == spec.table.name) return group.entity.name;
  }
  return "";
}

/// A stored table of people's events. The names are quoted.
struct EventTable {
  lake::TableName name;
  sql::Relation rows;
  std::string person;
  std::string time;
};

std::vector<EventTable> EventTables(const Session& session) {
  const std::vector<lake::TableName> stored = session.lake().List();
  std::vector<EventTable> tables;
  for (const project::SilverSpec& spec : session.project().silver) {
    const std::string person = PersonColumn(session.project(), spec);
    if (person.empty() || spec.time.empty() || !std::ranges::contains(stored, spec.table.name))
      continue;
    tables.push_back({spec.table.name, lake::QuoteTable(spec.table.name), QuoteName(person),
                      QuoteName(spec.time)});
  }
  return tables;
}

/// A query for the links of every table that has an `identity`; empty if none has.
std::string AllLinks(const Session& session) {
  std::vector<std::string> parts;
  for (const lake::TableName& name : session.lake().List()) {
    if (name.role() != TableRole::kIdentity) continue;
    parts.push_back(PODIUM_SQL(R"(
        SELECT anonymous_id::VARCHAR AS anonymous_id, user_id::VARCHAR AS user_id, first_seen,
          last_seen FROM {name})",
                               lake::QuoteTable(name)));
  }
  return Join(parts, " UNION ALL ");
}

Result<std::optional<std::string>> FirstText(Session& session, const std::string& sql) {
  const std::string prepared = PODIUM_TRY(Prepare(session, sql + " LIMIT 1"));
  const sql::TextRows rows = PODIUM_TRY(session.engine().Texts(prepared));
  return rows.empty() ? std::nullopt : rows[0][0];
}

Result<bool> HasEvents(Session& session, const std::string& person_id) {
  for (const EventTable& table : EventTables(session)) {
    const std::string sql = PODIUM_SQL("SELECT 1 FROM {rows} WHERE {person}::VARCHAR = {person_id}",
                                       table.rows, table.person, QuoteText(person_id));
    if (PODIUM_TRY(FirstText(session, sql))) return true;
  }
  return false;
}

/// Whom `typed` stands for: a user, else a device's latest user, else an anonymous visitor. An id
/// that the lake has never seen is taken as it is, since the online store may know it already.
Result<std::string> PersonIdOf(Session& session, const std::string& typed) {
  if (PODIUM_TRY(HasEvents(session, typed))) return typed;
  const std::string_view device = identity::WithoutAnonymousPrefix(typed);
  const std::string links = AllLinks(session);
  if (links.empty()) return typed;
  const std::string last_logins = identity::LastLoginsOfLinks(sql::Relation::Query(links));
  const std::optional<std::string> user = PODIUM_TRY(FirstText(
      session, PODIUM_SQL("SELECT user_id FROM ({last_logins}) WHERE anonymous_id = {device}",
                          last_logins, QuoteText(device))));
  if (user) return *user;
  const std::string visitor = identity::AnonymousPerson(device);
  return PODIUM_TRY(HasEvents(session, visitor)) ? visitor : typed;
}

Result<Json> Devices(Session& session, const std::string& person_id) {
  const std::string links = AllLinks(session);
  if (links.empty()) return Json::Raw("[]");
  return ReadObjects(session, PODIUM_SQL(R"(
      WITH links AS NOT MATERIALIZED ({links})
      SELECT anonymous_id, min(first_seen) FILTER (user_id = {person_id}) AS first_seen,
        max(last_seen) FILTER (user_id = {person_id}) AS last_seen,
        list(DISTINCT user_id ORDER BY user_id)[:20] AS users
      FROM links WHERE anonymous_id IN (SELECT anonymous_id FROM links WHERE user_id = {person_id})
      GROUP BY anonymous_id ORDER BY 3 DESC, 1 LIMIT 100)",
                                         links, QuoteText(person_id)));
}

Result<Json> Timeline(Session& session, const EventTable& table, const std::string& person_id) {
  const std::string newest =
      PODIUM_SQL(R"(
      SELECT {time}, * EXCLUDE ({time}, {person}) FROM {rows}
      WHERE {person}::VARCHAR = {person_id} ORDER BY {time} DESC LIMIT {kMostEvents} + 1)",
                 table.time, table.person, table.rows, QuoteText(person_id), kMostEvents);
  const std::string sql = PODIUM_TRY(Prepare(session, newest));
  std::vector<Json::Member> members = PODIUM_TRY(ReadRows(session.engine(), sql, kMostEvents));
  members.emplace_back("table", table.name.ToString());
  return Json::Object(members);
}

/// Those whose entity is a person.
std::vector<std::string> PersonGroups(const project::Project& project) {
  std::vector<std::string> groups;
  for (const project::FeatureSpec& group : project.features) {
    if (group.is_history) continue;
    const project::SilverSpec* source = project.FindSilver(group.from);
    const auto is_entity = [&](const std::string& column) {
      return EqualsIgnoringCase(column, group.entity.name);
    };
    if (std::ranges::contains(project.rankings, group.name, &project::RankingSpec::user) ||
        (source != nullptr && (is_entity(PersonColumn(project, *source)) ||
                               (source->identity && is_entity(source->identity->user))))) {
      groups.push_back(group.name);
    }
  }
  return groups;
}

Json RankingJson(const project::RankingSpec& ranking) {
  return Json::Object({{"name", ranking.name}, {"score", ranking.score.text}});
}

}  // namespace

Result<Json> RecentPeople(Session& session, const Question& /*question*/) {
  PODIUM_TRY(session.LoadProject());
  std::vector<std::string> parts;
  for (const EventTable& table : EventTables(session)) {
    parts.push_back(
        PODIUM_SQL("SELECT {person}::VARCHAR AS id, {time}::TIMESTAMPTZ AS seen FROM {rows}",
                   table.person, table.time, table.rows));
  }
  if (parts.empty()) return Json::Raw("[]");
  return ReadObjects(session, PODIUM_SQL(R"(
      SELECT id, count(*) AS events, max(seen) AS last_seen
      FROM (FROM ({parts}) WHERE id IS NOT NULL ORDER BY seen DESC LIMIT 2000)
      GROUP BY id ORDER BY events DESC, id LIMIT 20)",
                                         Join(parts, " UNION ALL ")));
}

Result<Json> Person(Session& session, const Question& question) {
  PODIUM_TRY(session.LoadProject());
  const std::string id = PODIUM_TRY(PersonIdOf(session, question.subject));
  const bool is_anonymous = id.starts_with(identity::kAnonymousPrefix);
  const Json devices = PODIUM_TRY(Devices(session, id));
  std::vector<Json> timelines;
  for (const EventTable& table : EventTables(session)) {
    timelines.push_back(PODIUM_TRY(Timeline(session, table, id)));
  }
  return Json::Object(
      {{"person_id", id},
       {"user_id", is_anonymous ? Json() : Json(id)},
       {"anonymous_id", is_anonymous ? Json(identity::WithoutAnonymousPrefix(id)) : Json()},
       {"devices", devices},
       {"timelines", Json::List(timelines)},
       {"feature_groups", Json::Texts(PersonGroups(session.project()))},
       {"rankings", Json::List(session.project().rankings, RankingJson)}});
}

}  // namespace podium::console
