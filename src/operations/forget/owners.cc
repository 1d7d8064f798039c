#include "operations/forget/owners.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/bronze/erased/forgotten_filter.h"
#include "stages/bronze/table.h"
#include "stages/silver/judge/judge.h"
#include "stages/silver/keys/deduplicate.h"

namespace podium::operations {
namespace {

using sql::QuoteName;
using sql::TempTable;

/// (device, owner, seen) from what a table keeps of the events that `retain` has dropped.
Result<std::string> StoredSightings(lake::Lake& lake, const project::SilverSpec& spec) {
  std::string sightings;
  if (const lake::TablePtr links = PODIUM_TRY(lake.Find({"identity", spec.table.name.name}))) {
    sightings += PODIUM_SQL(
        " UNION ALL BY NAME SELECT anonymous_id AS device, user_id::VARCHAR AS owner, "
        "unnest([first_seen, last_seen]) AS seen FROM {Scan}",
        PODIUM_TRY(links->Scan()));
  }
  const lake::TablePtr table = PODIUM_TRY(lake.Find(spec.table.name));
  const auto has = [&](const std::string& name) { return table->schema().Find(name) != nullptr; };
  if (table != nullptr && has(spec.identity->anonymous) && has(silver::kSentUser) &&
      has(spec.time)) {
    sightings += PODIUM_SQL(
        " UNION ALL BY NAME FROM (SELECT {anonymous} AS device, {kSentUser}::VARCHAR AS owner, "
        "{time}::TIMESTAMPTZ AS "
        "seen FROM {Scan}) WHERE device IS NOT NULL AND owner IS NOT NULL",
        QuoteName(spec.identity->anonymous), silver::kSentUser, QuoteName(spec.time),
        PODIUM_TRY(table->Scan()));
  }
  return sightings;
}

/// (device, owner, seen, tie) for each event that links a device to a user.
Result<std::string> Sightings(const step::Context& context, const silver::Plan& plan,
                              const lake::Table& source, const std::string& judged) {
  const project::SilverSpec& spec = plan.spec;
  const std::string counted =
      Format("(FROM {} WHERE _origin NOT IN (SELECT _position FROM {} WHERE {}))", judged,
             PODIUM_TRY(RawRecords(context, source)), bronze::ExcludedSql(plan.source));
  std::string winners = PODIUM_SQL("FROM {counted} WHERE {kIsValid}", counted, silver::kIsValid);
  const std::string key = sql::QuoteNames(spec.key);
  if (!spec.key.empty() && !spec.history) {
    winners += Format(" QUALIFY row_number() OVER (PARTITION BY {} ORDER BY {}) = 1", key,
                      silver::WinnerFirst(plan));
  }
  std::vector<std::string> tie = {"key := 0"};
  for (const std::string& column : spec.key) {
    tie.push_back(Format("key{} := {}", tie.size(), QuoteName(column)));
  }
  std::string sightings = PODIUM_SQL(
      "SELECT _device AS device, _user AS owner, _time AS seen, struct_pack({tie}) AS tie "
      "FROM (FROM ({winners}) WHERE _verdict = {kKept} UNION ALL FROM {counted} WHERE _verdict = "
      "{kFiltered}) "
      "WHERE _device IS NOT NULL AND _user IS NOT NULL",
      Join(tie, ", "), winners, +silver::kKept, counted, +silver::kFiltered);
  if (bronze::RowsExpired(source) == 0) return sightings;
  return sightings + PODIUM_TRY(StoredSightings(context.lake, spec));
}

Result<std::string> LastSeen(const step::Context& context, const project::SilverSpec& spec,
                             const std::string& judged) {
  if (!spec.identity) {
    return sql::EmptyRelation({{"device", {}}, {"seen", {sql::Kind::kTimestampTz}}});
  }
  std::string events = "SELECT _device AS device, _time AS seen FROM " + judged;
  const lake::TablePtr table = PODIUM_TRY(context.lake.Find(spec.table.name));
  const auto has = [&](const std::string& name) { return table->schema().Find(name) != nullptr; };
  if (table != nullptr && has(spec.identity->anonymous) && has(spec.time)) {
    events += PODIUM_SQL(" UNION ALL SELECT {anonymous}, {time}::TIMESTAMPTZ FROM {Scan}",
                         QuoteName(spec.identity->anonymous), QuoteName(spec.time),
                         PODIUM_TRY(table->Scan()));
  }
  return PODIUM_SQL(
      "SELECT device, max(seen) AS seen FROM ({events}) WHERE seen <= {now} GROUP BY device",
      events, sql::InstantLiteral(context.now));
}

/// Over a judged row.
std::string UserSql(const project::Project& project, const project::SilverSpec& table) {
  const std::string user = QuoteName(table.person) + "::VARCHAR";
  return bronze::SharesItsSource(project, table)
             ? PODIUM_SQL("CASE WHEN _verdict <> {kFiltered} THEN {user} END", +silver::kFiltered,
                          user)
             : user;
}

}  // namespace

project::SilverSpec Bare(project::SilverSpec table) {
  table.enrich.clear();
  table.table = {.name = table.table.name, .place = table.table.place};
  // An outline may lack these columns.
  if (table.identity && (table.FindColumn(table.identity->user) == nullptr ||
                         table.FindColumn(table.identity->anonymous) == nullptr)) {
    table.identity.reset();
  }
  if (table.FindColumn(table.time) == nullptr) table.time.clear();
  return table;
}

Result<std::string> UsersOf(const step::Context& context, const project::SilverSpec& table,
                            const std::string& rows) {
  const project::SilverSpec spec = Bare(table);
  const silver::Plan plan =
      PODIUM_TRY(silver::MakePlan(context.engine(), context.project, spec, {}, {}));
  return Format("SELECT _origin AS _position, {} AS _user FROM ({})",
                UserSql(context.project, table),
                PODIUM_TRY(silver::MakeJudge(context.engine(), plan, rows)).query);
}

Result<std::string> RawRecords(const step::Context& context, const lake::Table& source) {
  std::string rows = PODIUM_TRY(source.Scan(lake::Positions::kInclude));
  if (bronze::RowsExpired(source) == 0) return rows;
  std::string refused = sql::EmptyRelation(bronze::Columns());
  for (const project::SilverSpec& spec : context.project.silver) {
    if (spec.from != source.name()) continue;
    const lake::TablePtr table =
        PODIUM_TRY(context.lake.Find({"quarantine", spec.table.name.name}));
    if (table == nullptr) continue;
    refused += Format(" UNION SELECT {} FROM {}", sql::QuoteNames(sql::NamesOf(bronze::Columns())),
                      PODIUM_TRY(table->Scan()));
  }
  return PODIUM_SQL(
      "(FROM {rows} UNION ALL BY NAME "
      "SELECT *, -row_number() OVER (ORDER BY _batch_id, _sequence, _data) AS _position "
      "FROM ({refused}) AS refused ANTI JOIN {rows} AS kept USING (_batch_id, _sequence))",
      rows, refused);
}

Result<Owners> FindOwners(const step::Context& context, const project::SilverSpec& table,
                          const lake::Table& source) {
  sql::Engine& engine = context.engine();
  const project::SilverSpec spec = Bare(table);
  const silver::Plan plan = PODIUM_TRY(silver::MakePlan(engine, context.project, spec, {}, {}));
  const silver::Judge judge =
      PODIUM_TRY(silver::MakeJudge(engine, plan, PODIUM_TRY(RawRecords(context, source))));
  std::string columns = Format("_origin, _verdict, {} AS _user", UserSql(context.project, table));
  if (spec.identity) {
    std::vector<std::string> ranking =
        silver::Distinct({spec.key, plan.order, {"_batch_id", "_sequence"}});
    columns += PODIUM_SQL(
        ", {anonymous} AS _device, coalesce({time}::TIMESTAMPTZ, _received_at) AS _time, {ranking}",
        QuoteName(spec.identity->anonymous), QuoteName(spec.time), sql::QuoteNames(ranking));
  }
  const TempTable judged = PODIUM_TRY(TempTable::Create(
      engine, "judged", PODIUM_SQL("SELECT {columns} FROM ({query})", columns, judge.query)));

  std::string rows =
      PODIUM_SQL("SELECT _origin AS _position, _user AS owner FROM {name} WHERE _user IS NOT NULL",
                 judged.name());
  const TempTable sightings = PODIUM_TRY(
      TempTable::Create(engine, "sightings",
                        spec.identity ? PODIUM_TRY(Sightings(context, plan, source, judged.name()))
                                      : sql::EmptyRelation({{"device", {}}, {"owner", {}}})));
  if (spec.identity) {
    rows += Format(
        " UNION ALL SELECT _origin, coalesce({2}, latest.owner) "
        "FROM (FROM {0} WHERE _user IS NULL) AS event "
        "JOIN (FROM {1} QUALIFY row_number() OVER "
        "(PARTITION BY device ORDER BY seen DESC, tie DESC, owner DESC) = 1) AS latest "
        "ON event._device = latest.device "
        "ASOF LEFT JOIN (FROM {1} QUALIFY row_number() OVER "
        "(PARTITION BY device, seen ORDER BY tie, owner) = 1) AS later "
        "ON event._device = later.device AND event._time <= later.seen",
        judged.name(), sightings.name(), spec.identity->last_user_wins ? "NULL" : "later.owner");
  }
  TempTable owned = PODIUM_TRY(TempTable::Create(engine, "owned", rows));
  return Owners{std::move(owned),
                PODIUM_TRY(TempTable::Create(
                    engine, "links", "SELECT DISTINCT device, owner FROM " + sightings.name())),
                PODIUM_TRY(TempTable::Create(engine, "last_seen",
                                             PODIUM_TRY(LastSeen(context, spec, judged.name()))))};
}

}  // namespace podium::operations
