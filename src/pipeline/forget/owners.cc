#include "pipeline/forget/owners.h"

#include "base/text.h"
#include "bronze/forgotten_filter.h"
#include "bronze/table.h"
#include "engine/sql_text.h"
#include "silver/deduplicate.h"
#include "silver/judge.h"

namespace podium::pipeline {
namespace {

using engine::QuoteName;
using engine::TempTable;

/// (device, owner, seen) from what a table keeps of the events that `retain` has dropped.
Result<std::string> StoredSightings(lake::Lake& lake, const project::SilverSpec& spec) {
  std::string sightings;
  if (const lake::TablePtr links = PODIUM_TRY(lake.Find({"identity", spec.table.name.name}))) {
    sightings += Format(
        " UNION ALL BY NAME SELECT anonymous_id AS device, user_id::VARCHAR AS owner, "
        "unnest([first_seen, last_seen]) AS seen FROM {}",
        PODIUM_TRY(links->Scan()));
  }
  const lake::TablePtr table = PODIUM_TRY(lake.Find(spec.table.name));
  const auto has = [&](const std::string& name) { return table->schema().Find(name) != nullptr; };
  if (table != nullptr && has(spec.identity->anonymous) && has(silver::kSentUser) &&
      has(spec.time)) {
    sightings += Format(
        " UNION ALL BY NAME FROM (SELECT {} AS device, {}::VARCHAR AS owner, {}::TIMESTAMPTZ AS "
        "seen FROM {}) WHERE device IS NOT NULL AND owner IS NOT NULL",
        QuoteName(spec.identity->anonymous), silver::kSentUser, QuoteName(spec.time),
        PODIUM_TRY(table->Scan()));
  }
  return sightings;
}

/// (device, owner, seen, tie) for each event that links a device to a user.
Result<std::string> Sightings(const stage::Context& context, const silver::Plan& plan,
                              const lake::Table& source, const std::string& judged) {
  const project::SilverSpec& spec = plan.spec;
  const std::string counted =
      Format("(FROM {} WHERE _origin NOT IN (SELECT _position FROM {} WHERE {}))", judged,
             PODIUM_TRY(RawRecords(context, source)), bronze::ExcludedSql(plan.source));
  std::string winners = Format("FROM {} WHERE {}", counted, silver::kIsValid);
  const std::string key = engine::QuoteNames(spec.key);
  if (!spec.key.empty() && !spec.history) {
    winners += Format(" QUALIFY row_number() OVER (PARTITION BY {} ORDER BY {}) = 1", key,
                      silver::WinnerFirst(plan));
  }
  std::vector<std::string> tie = {"key := 0"};
  for (const std::string& column : spec.key) {
    tie.push_back(Format("key{} := {}", tie.size(), QuoteName(column)));
  }
  std::string sightings = Format(
      "SELECT _device AS device, _user AS owner, _time AS seen, struct_pack({}) AS tie "
      "FROM (FROM ({}) WHERE _verdict = {} UNION ALL FROM {} WHERE _verdict = {}) "
      "WHERE _device IS NOT NULL AND _user IS NOT NULL",
      Join(tie, ", "), winners, +silver::kKept, counted, +silver::kFiltered);
  if (bronze::RowsExpired(source) == 0) return sightings;
  return sightings + PODIUM_TRY(StoredSightings(context.lake, spec));
}

Result<std::string> LastSeen(const stage::Context& context, const project::SilverSpec& spec,
                             const std::string& judged) {
  if (!spec.identity) {
    return engine::EmptyRelation({{"device", {}}, {"seen", {engine::Kind::kTimestampTz}}});
  }
  std::string events = "SELECT _device AS device, _time AS seen FROM " + judged;
  const lake::TablePtr table = PODIUM_TRY(context.lake.Find(spec.table.name));
  const auto has = [&](const std::string& name) { return table->schema().Find(name) != nullptr; };
  if (table != nullptr && has(spec.identity->anonymous) && has(spec.time)) {
    events +=
        Format(" UNION ALL SELECT {}, {}::TIMESTAMPTZ FROM {}", QuoteName(spec.identity->anonymous),
               QuoteName(spec.time), PODIUM_TRY(table->Scan()));
  }
  return Format("SELECT device, max(seen) AS seen FROM ({}) WHERE seen <= {} GROUP BY device",
                events, engine::InstantLiteral(context.now));
}

/// Over a judged row.
std::string UserSql(const project::Project& project, const project::SilverSpec& table) {
  const std::string user = QuoteName(table.person) + "::VARCHAR";
  return bronze::SharesItsSource(project, table)
             ? Format("CASE WHEN _verdict <> {} THEN {} END", +silver::kFiltered, user)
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

Result<std::string> UsersOf(const stage::Context& context, const project::SilverSpec& table,
                            const std::string& rows) {
  const project::SilverSpec spec = Bare(table);
  const silver::Plan plan =
      PODIUM_TRY(silver::MakePlan(context.engine(), context.project, spec, {}, {}));
  return Format("SELECT _origin AS _position, {} AS _user FROM ({})",
                UserSql(context.project, table),
                PODIUM_TRY(silver::MakeJudge(context.engine(), plan, rows)).query);
}

Result<std::string> RawRecords(const stage::Context& context, const lake::Table& source) {
  std::string rows = PODIUM_TRY(source.Scan(lake::Positions::kInclude));
  if (bronze::RowsExpired(source) == 0) return rows;
  std::string refused = engine::EmptyRelation(bronze::Columns());
  for (const project::SilverSpec& spec : context.project.silver) {
    if (spec.from != source.name()) continue;
    const lake::TablePtr table =
        PODIUM_TRY(context.lake.Find({"quarantine", spec.table.name.name}));
    if (table == nullptr) continue;
    refused +=
        Format(" UNION SELECT {} FROM {}", engine::QuoteNames(engine::NamesOf(bronze::Columns())),
               PODIUM_TRY(table->Scan()));
  }
  return Format(
      "(FROM {0} UNION ALL BY NAME "
      "SELECT *, -row_number() OVER (ORDER BY _batch_id, _sequence, _data) AS _position "
      "FROM ({1}) AS refused ANTI JOIN {0} AS kept USING (_batch_id, _sequence))",
      rows, refused);
}

Result<Owners> FindOwners(const stage::Context& context, const project::SilverSpec& table,
                          const lake::Table& source) {
  engine::Engine& engine = context.engine();
  const project::SilverSpec spec = Bare(table);
  const silver::Plan plan = PODIUM_TRY(silver::MakePlan(engine, context.project, spec, {}, {}));
  const silver::Judge judge =
      PODIUM_TRY(silver::MakeJudge(engine, plan, PODIUM_TRY(RawRecords(context, source))));
  std::string columns = Format("_origin, _verdict, {} AS _user", UserSql(context.project, table));
  if (spec.identity) {
    std::vector<std::string> ranking =
        silver::Distinct({spec.key, plan.order, {"_batch_id", "_sequence"}});
    columns += Format(", {} AS _device, coalesce({}::TIMESTAMPTZ, _received_at) AS _time, {}",
                      QuoteName(spec.identity->anonymous), QuoteName(spec.time),
                      engine::QuoteNames(ranking));
  }
  const TempTable judged = PODIUM_TRY(
      TempTable::Create(engine, "judged", Format("SELECT {} FROM ({})", columns, judge.query)));

  std::string rows = Format(
      "SELECT _origin AS _position, _user AS owner FROM {} WHERE _user IS NOT NULL", judged.name());
  const TempTable sightings = PODIUM_TRY(
      TempTable::Create(engine, "sightings",
                        spec.identity ? PODIUM_TRY(Sightings(context, plan, source, judged.name()))
                                      : engine::EmptyRelation({{"device", {}}, {"owner", {}}})));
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

}  // namespace podium::pipeline
