#include "stages/features/events.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/links.h"
#include "stages/features/versions/copies.h"
#include "stages/features/versions/log.h"
#include "stages/identity/logins.h"
#include "tables/lake/read/pruning.h"

namespace podium::features {
namespace {

using sql::QuoteName;

Relation BeforeLastTime(const Scope& scope, const Relation& events) {
  return Where(events, Format("_time < {}", scope.times.back()));
}

/// As from `AsEvents`: `rows`, which are some of `EveryRow`, and perhaps a few more.
Result<Relation> EventsOf(Workspace& work, const Scope& scope,
                          const std::vector<std::string>& columns, const Relation& rows) {
  return BeforeLastTime(scope, work.plan.source.ReplacesRows()
                                   ? PODIUM_TRY(EventVersions(work, columns, rows))
                                   : AsEvents(work, rows, sql::QuoteNames(columns)));
}

Result<Relation> WantedRows(Workspace& work, const Scope& scope, const Among& wanted) {
  if (!scope.arrivals.empty()) return Where(scope.arrivals, wanted.Predicate());
  return EveryRow(work, wanted);
}

Result<Relation> WantedEvents(Workspace& work, const Scope& scope,
                              const std::vector<std::string>& columns, const Among& wanted) {
  if (wanted.IsAll() && work.plan.source.ReplacesRows()) return EventsOf(work, scope, columns, {});
  return EventsOf(work, scope, columns, PODIUM_TRY(WantedRows(work, scope, wanted)));
}

/// Picks every stored row if such a row cannot tell its entity.
Among OfWantedEntities(const Plan& plan, const Scope& scope) {
  if (plan.source.FindColumn(plan.entity.name) == nullptr) return {};
  return Among::Entities(plan.entity.name, scope.entities);
}

/// Gives anonymous events their owners over time.
class Stitcher {
 public:
  Stitcher(Workspace& work, const Scope& scope, Owners& owners)
      : work_(work), scope_(scope), owners_(owners) {}

  /// The columns that the plan reads before any copying, with `_device`, `_time`, `_from` and
  /// `_until`. `owners_of` names `owners_` in SQL.
  Result<Relation> Stitch(const std::string& owners_of) {
    const Relation events = PODIUM_TRY(LoadLinksOfEvents());
    std::string columns;
    for (const std::string& name : BeforeCopying(sql::NamesOf(plan_.read), plan_.origins)) {
      const std::string value = AsOwned(name);
      columns += PODIUM_SQL(", {value} AS {name}", value, QuoteName(name));
    }
    // An event that names its user needs no links, so it can go to any task.
    const std::string anonymous =
        PODIUM_SQL("CASE WHEN {kSentUser} IS NULL THEN {device} END", kSentUser, device_);
    const Relation rows = PODIUM_TRY(
        work_.Shard(Where(events, "_is_kept"), Format("coalesce({}, _time::VARCHAR)", anonymous)));
    const std::string stitched = PODIUM_SQL(R"(
        SELECT _time, _owner.since AS _from, least(_owner.until, _row_until) AS _until,
               {device} AS _device{columns}
        FROM (SELECT *, _until AS _row_until, unnest({owners_of}({anonymous}, _time, _from)) AS _owner
              FROM {rows}))",
                                            device_, columns, owners_of, anonymous, rows);
    return work_.executor().InTasks(stitched);
  }

 private:
  [[nodiscard]] std::string AsOwned(const std::string& column) const {
    const project::SilverSpec& source = plan_.source;
    if (column == source.identity->user) {
      const std::string type = silver::EngineType(source.FindColumn(column)->cast.type).ToSql();
      return PODIUM_SQL("coalesce({kSentUser}, _owner.owner::{type})", kSentUser, type);
    }
    if (column != kPerson) return QuoteName(column);
    return identity::PersonSql(Format("coalesce({}::VARCHAR, _owner.owner)", kSentUser), device_);
  }

  /// Gives the scope's events, once `owners_` has the links that they need.
  Result<Relation> LoadLinksOfEvents() {
    if (plan_.IsOfPeople() && !scope_.entities.empty()) {
      const Relation devices = PODIUM_TRY(KeepWantedDevices());
      Relation events = PODIUM_TRY(EventsOfPeople(devices));
      PODIUM_TRY(LoadLinks(events, devices));
      return events;
    }
    const Among wanted = OfWantedEntities(plan_, scope_);
    Relation events = PODIUM_TRY(WantedEvents(work_, scope_, columns_, wanted));
    Relation linking = events;
    Relation devices;
    if (!wanted.IsAll()) {
      // Other devices are worth leaving out if an index does it, or if their versions take a sort.
      if (work_.UsesIndexes() || plan_.source.ReplacesRows()) {
        if (!plan_.source.ReplacesRows()) events = PODIUM_TRY(work_.Keep("events", events));
        devices =
            PODIUM_RELATION("SELECT {device} AS _device FROM {events} WHERE {kSentUser} IS NULL",
                            device_, events, kSentUser);
      }
      linking =
          PODIUM_TRY(WantedEvents(work_, scope_, LoginColumns(plan_), OnDevices(plan_, devices)));
    }
    PODIUM_TRY(LoadLinks(linking, devices));
    return events;
  }

  /// Those that the wanted people have used, as `_device`.
  Result<Relation> KeepWantedDevices() {
    const Relation links = PODIUM_TRY(LinksOfUsers(work_, scope_.entities));
    const std::string prefix = plan_.device_prefix;
    const size_t id_start = prefix.size() + 1;
    const std::string devices =
        PODIUM_SQL(R"(
        SELECT _device FROM {links}
        UNION
        SELECT _entity[{id_start}:] FROM {entities} WHERE starts_with(_entity, {prefix}))",
                   links, scope_.entities, id_start, sql::QuoteText(prefix));
    return work_.Keep("devices", devices);
  }

  /// Those of the wanted people and of their devices.
  Result<Relation> EventsOfPeople(const Relation& devices) {
    Relation events =
        PODIUM_TRY(EventsOf(work_, scope_, columns_, PODIUM_TRY(RowsOfPeople(devices))));
    if (plan_.source.ReplacesRows()) return events;
    return work_.Keep("events", events);
  }

  Result<Relation> RowsOfPeople(const Relation& devices) {
    if (work_.UsesIndexes()) {
      const Relation on_devices = PODIUM_TRY(EveryRow(work_, OnDevices(plan_, devices)));
      const Relation others = PODIUM_TRY(RowsWithoutDevice(work_, scope_.entities));
      return UnionAll({on_devices.SelectAll(), others.SelectAll()});
    }
    // Hashes are cheaper to look up than text, and a stray row does no harm.
    const std::string is_wanted = PODIUM_SQL(R"(
        hash({kSentUser}::VARCHAR) IN (SELECT hash(_entity) FROM {entities})
        OR hash({device}) IN (SELECT hash(_device) FROM {devices}))",
                                             kSentUser, scope_.entities, device_, devices);
    return Where(PODIUM_TRY(WantedRows(work_, scope_, {})), is_wanted);
  }

  /// Loads the links of `devices`, or of all. If a device has one user for good, only the moment at
  /// which that became known matters.
  Result<void> LoadLinks(const Relation& events, const Relation& devices) {
    const bool is_stored = !plan_.source.ReplacesRows() && !work_.known_at;
    const Relation known =
        PODIUM_TRY(is_stored ? LinksOfDevices(work_, devices) : LoginsOn(events, devices));
    const std::string by_device = PODIUM_SQL(R"(
        SELECT _device, min(_user) AS _user, min(_time) AS _time, min(_from) AS _from,
               min(_until) AS _until, max(_user) AS _last_user
        FROM {known} GROUP BY _device)",
                                             known);
    const Relation links = PODIUM_TRY(work_.Keep("links", by_device));
    if (work_.Count(links) == 0) return {};
    const std::string has_one_user = Format("(_user = _last_user AND _until = {})", kNever);
    PODIUM_TRY(Load(Where(links, has_one_user), ""));
    const Relation shared = Where(links, "NOT " + has_one_user);
    if (!PODIUM_TRY(work_.Exists(shared))) return {};
    // Without `devices` the shared ones are many, and a scan finds their dropped links sooner.
    const Relation logins = PODIUM_TRY(Logins(work_, events, devices.empty() ? devices : shared));
    return LoadShared(Where(logins, IsIn("_device", "_device", shared)));
  }

  Result<Relation> LoginsOn(const Relation& events, const Relation& devices) {
    return Where(PODIUM_TRY(Logins(work_, events, devices)), IsIn("_device", "_device", devices));
  }

  /// Keys are slow to read, and matter only if a device has two users at one instant.
  Result<void> LoadShared(const Relation& logins) {
    const Relation keyless = PODIUM_TRY(
        work_.Keep("logins", PODIUM_SQL("SELECT * EXCLUDE (tie) FROM {logins}", logins)));
    const Relation ties = PODIUM_RELATION(
        "SELECT _device FROM {keyless} GROUP BY _device, _time HAVING min(_user) <> max(_user)",
        keyless);
    if (!PODIUM_TRY(work_.Exists(ties))) return Load(keyless, "ORDER BY _device, _time");
    return Load(PODIUM_RELATION("SELECT *, _time AS seen, _user AS user_id FROM {logins}", logins),
                Format("ORDER BY _device, {}", identity::kLoginOrder));
  }

  Result<void> Load(const Relation& logins, std::string_view order) {
    const Relation rows = PODIUM_TRY(work_.Shard(logins, "_device"));
    const std::string query = PODIUM_SQL(
        "SELECT _device, _user::VARCHAR, _time, _from, _until FROM {rows} {order}", rows, order);
    return owners_.Load(work_.context.engine(), query);
  }

  Workspace& work_;
  const Plan& plan_ = work_.plan;
  const Scope& scope_;
  Owners& owners_;
  std::string device_ = QuoteName(plan_.source.identity->anonymous);
  std::vector<std::string> columns_ = silver::Distinct({StoredColumns(plan_), LoginColumns(plan_)});
};

}  // namespace

Result<EventQuery> PrepareEvents(Workspace& work, const Scope& scope) {
  const Plan& plan = work.plan;
  const Among wanted = OfWantedEntities(plan, scope);
  std::shared_ptr<Owners> owners;
  Relation rows;
  if (plan.follows_identity) {
    owners = std::make_shared<Owners>(scope.times, scope.at_earlier_times,
                                      plan.source.identity->last_user_wins);
    rows = PODIUM_TRY(
        Stitcher(work, scope, *owners).Stitch(PODIUM_TRY(work.context.engine().Define(owners))));
  } else {
    rows = Where(PODIUM_TRY(WantedEvents(work, scope, StoredColumns(plan), wanted)), "_is_kept");
  }
  const bool is_update = work.is_writer && !scope.entities.empty();
  const bool has_few = is_update && !plan.origins.empty() && plan.FindOriginOfEntity() == nullptr;
  if (has_few) rows = PODIUM_TRY(work.Keep("events", rows));
  rows = PODIUM_TRY(WithCopies(work, rows, has_few ? Rows::kFew : Rows::kMany));
  if (!plan.IsOfPeople() && wanted.IsAll()) {
    rows = Where(rows, IsIn(plan.EntityText(), "_entity", scope.entities));
  }
  const std::string entity = plan.EntitySql("_device");
  rows = PODIUM_TRY(work.Shard(rows, entity));
  std::string inputs;
  for (const std::string& input : plan.inputs) inputs += ", " + input;
  std::string events = PODIUM_SQL(R"(
      SELECT {entity}, _time, _from, _until{inputs} FROM {rows}
      WHERE {entity} IS NOT NULL AND _from < _until)",
                                  entity, inputs, rows);
  return EventQuery{std::move(events), std::move(owners)};
}

std::vector<std::string> StoredColumns(const Plan& plan) {
  std::vector<std::string> columns = BeforeCopying(sql::NamesOf(plan.read), plan.origins);
  if (!plan.follows_identity) return columns;
  std::erase_if(columns,
                [&](const std::string& name) { return identity::IsStitched(plan.source, name); });
  return silver::Distinct({columns, {plan.source.identity->anonymous, kSentUser}});
}

std::string SentEntity(const Plan& plan) {
  return plan.IsOfPeople() ? Format("{}::VARCHAR", kSentUser) : plan.EntityText();
}

Relation AsEvents(const Workspace& work, const Relation& rows, const std::string& columns) {
  const std::string time = Format("epoch_us({})", QuoteName(work.plan.source.time));
  const std::string from = work.KnownAfter(time);
  return PODIUM_RELATION(R"(
      SELECT {columns}, {time} AS _time, {from} AS _from, {kNever} AS _until, true AS _is_kept
      FROM {rows})",
                         columns, time, from, kNever, rows);
}

Result<Relation> EveryRow(Workspace& work, const Among& wanted) {
  const project::SilverSpec& source = work.plan.source;
  if (!source.ReplacesRows()) return work.Find(source.table.name, wanted);
  return Where(PODIUM_TRY(LoggedRows(work, source, wanted)), "_kind = 'version'");
}

lake::TableName TableOfRows(const Plan& plan) {
  return plan.source.ReplacesRows() ? LogOf(plan.source) : plan.spec.from;
}

lake::RecordIndex IndexWithoutDevice(const Workspace& work, const lake::Table& source) {
  const std::string device = QuoteName(work.plan.source.identity->anonymous);
  return work.Index(source, {kSentUser}).Where(device + " IS NULL");
}

Result<Relation> RowsWithoutDevice(Workspace& work, const Relation& entities) {
  const project::SilverSpec& source = work.plan.source;
  const Among of_users = Among::Entities(kSentUser, entities);
  if (source.ReplacesRows() || !work.UsesIndexes()) {
    return Where(PODIUM_TRY(EveryRow(work, of_users)),
                 QuoteName(source.identity->anonymous) + " IS NULL");
  }
  const lake::TablePtr table = PODIUM_TRY(work.context.lake.Get(source.table.name));
  const Relation found =
      PODIUM_TRY(IndexWithoutDevice(work, *table).Lookup(of_users.KeysIn(*table)));
  return PODIUM_RELATION("SELECT * EXCLUDE (_position) FROM {found}", found);
}

Result<Relation> EventsBetween(Workspace& work, Micros from, Micros until) {
  const project::SilverSpec& source = work.plan.source;
  const lake::TablePtr table = PODIUM_TRY(work.context.lake.Get(TableOfRows(work.plan)));
  Relation rows = PODIUM_TRY(
      work.ScanMatching(*table, lake::Between(table->schema(), source.time, from, until - 1)));
  if (rows.empty()) return rows;
  if (source.ReplacesRows()) rows = Where(VersionsIn(source, rows), "_kind = 'version'");
  // The engine skips the row groups that lie outside these times.
  const std::string is_between =
      PODIUM_SQL("{time} >= {from} AND {time} < {until}", QuoteName(source.time),
                 sql::InstantLiteral(from), sql::InstantLiteral(until));
  return AsEvents(work, Where(rows, is_between));
}

}  // namespace podium::features
