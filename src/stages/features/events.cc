#include "stages/features/events.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/links.h"
#include "stages/features/versions/copies.h"
#include "stages/features/versions/log.h"
#include "stages/identity/logins.h"
#include "tables/state/record_index.h"

namespace podium::features {
namespace {

using sql::QuoteName;

/// Finds a user's events that have no device. Silver's own index finds the others, by device.
lake::RecordIndex UserIndex(const Workspace& work, const lake::Table& source) {
  return {work.context.index_folder, source, {kSentUser, work.plan.source.identity->anonymous}};
}

Relation BeforeLastTime(const Scope& scope, const Relation& events) {
  return Where(events, Format("_time < {}", scope.times.back()));
}

/// As from `AsEvents`: the source's rows for which `is_wanted` holds, or all, and perhaps a few
/// more.
Result<Relation> WantedEvents(Workspace& work, const Scope& scope,
                              const std::vector<std::string>& columns,
                              const std::string& is_wanted) {
  if (work.plan.source.ReplacesRows()) {
    return BeforeLastTime(scope, PODIUM_TRY(EventVersions(work, columns, is_wanted)));
  }
  const Relation rows =
      scope.arrivals.empty() ? PODIUM_TRY(work.Scan(work.plan.spec.from)) : scope.arrivals;
  return BeforeLastTime(scope, AsEvents(work, Where(rows, is_wanted), sql::QuoteNames(columns)));
}

/// A predicate over a stored row; empty if all are wanted, or if such a row cannot tell.
std::string MayBeOfWantedEntity(const Plan& plan, const Scope& scope) {
  if (plan.source.FindColumn(plan.entity.name) == nullptr) return "";
  return IsIn(plan.EntityText(), "_entity", scope.entities);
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
    const std::string is_wanted = MayBeOfWantedEntity(plan_, scope_);
    Relation events = PODIUM_TRY(WantedEvents(work_, scope_, columns_, is_wanted));
    Relation linking = events;
    Relation devices;
    if (!is_wanted.empty()) {
      // Versions take a sort, so those of other devices are worth leaving out.
      if (plan_.source.ReplacesRows()) {
        devices =
            PODIUM_RELATION("SELECT {device} AS _device FROM {events} WHERE {kSentUser} IS NULL",
                            device_, events, kSentUser);
      }
      linking = PODIUM_TRY(
          WantedEvents(work_, scope_, LoginColumns(plan_), IsIn(device_, "_device", devices)));
    }
    PODIUM_TRY(LoadLinks(linking, devices));
    return events;
  }

  /// Those that the wanted people have used, as `_device`.
  Result<Relation> KeepWantedDevices() {
    const Relation links = PODIUM_TRY(EverLinked(work_));
    const std::string prefix = plan_.device_prefix;
    const size_t id_start = prefix.size() + 1;
    const std::string devices =
        PODIUM_SQL(R"(
        SELECT _device FROM {links} WHERE _user::VARCHAR IN (SELECT _entity FROM {entities})
        UNION
        SELECT _entity[{id_start}:] FROM {entities} WHERE starts_with(_entity, {prefix}))",
                   links, scope_.entities, id_start, sql::QuoteText(prefix));
    return work_.Keep("devices", devices);
  }

  /// Those of the wanted people and of their devices.
  Result<Relation> EventsOfPeople(const Relation& devices) {
    // Hashes are cheaper to look up than text, and a stray row does no harm.
    const std::string is_wanted = PODIUM_SQL(R"(
        hash({kSentUser}::VARCHAR) IN (SELECT hash(_entity) FROM {entities})
        OR hash({device}) IN (SELECT hash(_device) FROM {devices}))",
                                             kSentUser, scope_.entities, device_, devices);
    if (plan_.source.ReplacesRows()) return WantedEvents(work_, scope_, columns_, is_wanted);
    const Relation events =
        PODIUM_TRY(scope_.may_use_indexes ? LookUp(devices)
                                          : WantedEvents(work_, scope_, columns_, is_wanted));
    return work_.Keep("events", events);
  }

  /// By index: the events on `devices`, and the wanted people's that have no device.
  Result<Relation> LookUp(const Relation& devices) {
    const lake::TablePtr source = PODIUM_TRY(work_.context.lake.Get(plan_.spec.from));
    lake::RecordIndex index(work_.context.index_folder, *source,
                            {plan_.source.identity->anonymous});
    const Relation on_devices = PODIUM_TRY(index.Lookup(
        PODIUM_RELATION("SELECT _device AS {device} FROM {devices}", device_, devices)));
    const std::string type = sql::FindColumn(source->columns(), kSentUser)->type.ToSql();
    const Relation users = PODIUM_RELATION(R"(
        FROM (SELECT TRY_CAST(_entity AS {type}) AS {kSentUser}, NULL::VARCHAR AS {device}
              FROM {entities})
        WHERE {kSentUser} IS NOT NULL)",
                                           type, kSentUser, device_, scope_.entities);
    const Relation of_users = PODIUM_TRY(UserIndex(work_, *source).Lookup(users));
    const Relation rows = UnionAll({on_devices.SelectAll(), of_users.SelectAll()});
    return BeforeLastTime(scope_, AsEvents(work_, rows, sql::QuoteNames(columns_)));
  }

  /// Loads the links of `devices`, or of all. If a device has one user for good, only the moment at
  /// which that became known matters.
  Result<void> LoadLinks(const Relation& events, const Relation& devices) {
    const Relation logins = PODIUM_TRY(Logins(work_, events));
    const bool is_stored = !plan_.source.ReplacesRows() && !work_.known_at;
    const Relation known = Where(is_stored ? PODIUM_TRY(EverLinked(work_)) : logins,
                                 IsIn("_device", "_device", devices));
    const std::string by_device = PODIUM_SQL(R"(
        SELECT _device, min(_user) AS _user, min(_time) AS _time, min(_from) AS _from,
               min(_until) AS _until, max(_user) AS _last_user
        FROM {known} GROUP BY _device)",
                                             known);
    const Relation links = PODIUM_TRY(work_.Keep("links", by_device));
    const std::string has_one_user = Format("(_user = _last_user AND _until = {})", kNever);
    PODIUM_TRY(Load(Where(links, has_one_user), ""));
    const Relation shared = Where(links, "NOT " + has_one_user);
    if (!PODIUM_TRY(work_.Exists(shared))) return {};
    return LoadShared(Where(logins, IsIn("_device", "_device", shared)));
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
  const std::string is_wanted = MayBeOfWantedEntity(plan, scope);
  std::shared_ptr<Owners> owners;
  Relation rows;
  if (plan.follows_identity) {
    owners = std::make_shared<Owners>(scope.times, scope.at_earlier_times,
                                      plan.source.identity->last_user_wins);
    rows = PODIUM_TRY(
        Stitcher(work, scope, *owners).Stitch(PODIUM_TRY(work.context.engine().Define(owners))));
  } else {
    rows = Where(PODIUM_TRY(WantedEvents(work, scope, StoredColumns(plan), is_wanted)), "_is_kept");
  }
  const bool is_update = scope.may_use_indexes && !scope.entities.empty();
  const bool has_few = is_update && !plan.origins.empty() && plan.FindOriginOfEntity() == nullptr;
  if (has_few) rows = PODIUM_TRY(work.Keep("events", rows));
  rows = PODIUM_TRY(WithCopies(work, rows, has_few ? Rows::kFew : Rows::kMany));
  if (!plan.IsOfPeople() && is_wanted.empty()) {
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

Result<void> UpdateIndexes(const Workspace& work) {
  if (!work.plan.IsOfPeople() || work.plan.source.ReplacesRows()) return {};
  const lake::TablePtr source = PODIUM_TRY(work.context.lake.Get(work.plan.spec.from));
  return UserIndex(work, *source).Update();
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

Result<Relation> EveryRow(Workspace& work) {
  const project::SilverSpec& source = work.plan.source;
  if (!source.ReplacesRows()) return work.Scan(source.table.name);
  return Where(PODIUM_TRY(LoggedRows(work, source)), "_kind = 'version'");
}

Result<Relation> EventsBetween(Workspace& work, Micros from, Micros until) {
  // The engine skips the row groups that lie outside these times.
  const std::string is_between =
      PODIUM_SQL("{time} >= {from} AND {time} < {until}", QuoteName(work.plan.source.time),
                 sql::InstantLiteral(from), sql::InstantLiteral(until));
  return AsEvents(work, Where(PODIUM_TRY(EveryRow(work)), is_between));
}

}  // namespace podium::features
