#include "stages/features/events.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/links.h"
#include "stages/features/versions/copies.h"
#include "stages/features/versions/log.h"
#include "stages/silver/workspace.h"
#include "tables/state/record_index.h"

namespace podium::features {
namespace {

using silver::kSentUser;
using sql::QuoteName;

/// Finds a user's events that have no device. Silver's own index finds the others, by device.
lake::RecordIndex UserIndex(const Workspace& work, const lake::Table& source) {
  return {work.context.index_folder, source, {kSentUser, work.plan.source.identity->anonymous}};
}

std::string EarlyEnough(const Scope& scope, const std::string& events) {
  return PODIUM_SQL("(FROM {events} WHERE _time < {back})", events, scope.times.back());
}

/// As from `Lasting`: the source's rows for which `is_wanted` holds, or all, and perhaps a few
/// more.
Result<std::string> WantedEvents(Workspace& work, const Scope& scope,
                                 const std::vector<std::string>& columns,
                                 const std::string& is_wanted) {
  if (work.plan.source.ReplacesRows()) {
    return EarlyEnough(scope, PODIUM_TRY(EventVersions(work, columns, is_wanted)));
  }
  std::string rows =
      scope.arrivals.empty() ? PODIUM_TRY(work.Scan(work.plan.spec.from)) : scope.arrivals;
  if (!is_wanted.empty()) rows = PODIUM_SQL("(FROM {rows} WHERE {is_wanted})", rows, is_wanted);
  return EarlyEnough(scope, Lasting(work, rows, columns));
}

std::string IsOfWantedEntity(const Plan& plan, const Scope& scope) {
  return IsAmong(QuoteName(plan.entity.name) + "::VARCHAR",
                 "SELECT _entity FROM " + scope.entities);
}

/// The same for a stored row; empty if that cannot tell.
std::string MayBeOfWantedEntity(const Plan& plan, const Scope& scope) {
  const bool can_tell =
      !scope.entities.empty() && plan.source.FindColumn(plan.entity.name) != nullptr;
  return can_tell ? IsOfWantedEntity(plan, scope) : "";
}

/// Gives anonymous events their owners over time.
class Stitcher {
 public:
  Stitcher(Workspace& work, const Scope& scope, Owners& owners)
      : work_(work),
        plan_(work.plan),
        scope_(scope),
        owners_(owners),
        device_(QuoteName(plan_.source.identity->anonymous)),
        columns_(silver::Distinct({StoredColumns(plan_), SightingColumns(plan_)})) {}

  /// A relation of the columns that the plan reads before any copying, with `_device`, `_time`,
  /// `_from` and `_until`.
  Result<std::string> Stitch(const std::string& function) {
    const std::string events = PODIUM_TRY(LoadLinksOfEvents());
    std::string outputs = PODIUM_SQL(
        "_time, _owner.since AS _from, least(_owner.until, _lasts) AS _until, {device} AS _device",
        device_);
    for (const std::string& name : BeforeCopying(sql::NamesOf(plan_.read), plan_.origins)) {
      outputs += Format(", {} AS {}", AsOwned(name), QuoteName(name));
    }
    // An event that names its user needs no links, so it can go to any task.
    const std::string anonymous =
        PODIUM_SQL("CASE WHEN {kSentUser} IS NULL THEN {device} END", kSentUser, device_);
    const std::string rows =
        PODIUM_TRY(work_.Shard(PODIUM_SQL("(FROM {events} WHERE _is_kept)", events),
                               Format("coalesce({}, _time::VARCHAR)", anonymous)));
    return sql::InTasks(work_.context.engine(),
                        PODIUM_SQL("SELECT {outputs} FROM (SELECT *, _until AS _lasts, "
                                   "unnest({function}({anonymous}, _time, _from)) AS _owner "
                                   "FROM {rows})",
                                   outputs, function, anonymous, rows));
  }

 private:
  [[nodiscard]] std::string AsOwned(const std::string& column) const {
    const project::SilverSpec& source = plan_.source;
    if (column == source.identity->user) {
      return Format("coalesce({}, _owner.owner::{})", kSentUser,
                    silver::EngineType(source.FindColumn(column)->cast.type).ToSql());
    }
    if (column != kPerson) return QuoteName(column);
    return Format("coalesce({}::VARCHAR, _owner.owner, 'anon:' || {})", kSentUser, device_);
  }

  /// Gives the scope's events, once `owners_` has the links that they need.
  Result<std::string> LoadLinksOfEvents() {
    if (plan_.IsOfPeople() && !scope_.entities.empty()) {
      const std::string devices = PODIUM_TRY(KeepWantedDevices());
      std::string events = PODIUM_TRY(EventsOfPeople(devices));
      PODIUM_TRY(LoadLinks(events, "FROM " + devices));
      return events;
    }
    const std::string is_wanted = MayBeOfWantedEntity(plan_, scope_);
    std::string events = PODIUM_TRY(WantedEvents(work_, scope_, columns_, is_wanted));
    if (is_wanted.empty()) {
      PODIUM_TRY(LoadLinks(events, ""));
      return events;
    }
    // Versions take a sort, so those of other devices are worth leaving out.
    const std::string devices =
        plan_.source.ReplacesRows()
            ? PODIUM_SQL("SELECT {device} FROM {events} WHERE {kSentUser} IS NULL", device_, events,
                         kSentUser)
            : "";
    PODIUM_TRY(LoadLinks(PODIUM_TRY(WantedEvents(work_, scope_, SightingColumns(plan_),
                                                 devices.empty() ? "" : IsAmong(device_, devices))),
                         devices));
    return events;
  }

  /// Those that the wanted people have used, as `anonymous_id`.
  Result<std::string> KeepWantedDevices() {
    const std::string people = "SELECT _entity FROM " + scope_.entities;
    return PODIUM_TRY(
               work_.Keep(
                   "devices",
                   Format("SELECT anonymous_id FROM {0} WHERE user_id::VARCHAR IN ({1}) UNION "
                          "SELECT _entity[{2}:] FROM ({1}) WHERE starts_with(_entity, {3})",
                          PODIUM_TRY(EverLinked(work_)), people, plan_.DevicePrefix().size() + 1,
                          sql::QuoteText(plan_.DevicePrefix()))))
        .name;
  }

  /// Those of the wanted people and of their devices.
  Result<std::string> EventsOfPeople(const std::string& devices) {
    // Hashes are cheaper to look up than text, and a stray row does no harm.
    const std::string is_wanted = PODIUM_SQL(
        "hash({kSentUser}::VARCHAR) IN (SELECT hash(_entity) FROM {entities}) OR "
        "hash({device}) IN (SELECT hash(anonymous_id) FROM {devices})",
        kSentUser, scope_.entities, device_, devices);
    if (plan_.source.ReplacesRows()) return WantedEvents(work_, scope_, columns_, is_wanted);
    const std::string events =
        scope_.may_use_indexes
            ? EarlyEnough(scope_, Lasting(work_, PODIUM_TRY(LookUp(devices)), columns_))
            : PODIUM_TRY(WantedEvents(work_, scope_, columns_, is_wanted));
    return PODIUM_TRY(work_.Keep("events", "FROM " + events)).name;
  }

  /// The source's rows on `devices`, and the wanted people's that have no device.
  Result<std::string> LookUp(const std::string& devices) {
    const lake::TablePtr source = PODIUM_TRY(work_.context.lake.Get(plan_.spec.from));
    const std::string on_devices = PODIUM_TRY(
        lake::RecordIndex(work_.context.index_folder, *source, {plan_.source.identity->anonymous})
            .Lookup(
                PODIUM_SQL("(SELECT anonymous_id AS {device} FROM {devices})", device_, devices)));
    const std::string users = Format(
        "(FROM (SELECT TRY_CAST(_entity AS {0}) AS {1}, NULL::VARCHAR AS {2} FROM {3}) "
        "WHERE {1} IS NOT NULL)",
        sql::FindColumn(source->columns(), kSentUser)->type.ToSql(), kSentUser, device_,
        scope_.entities);
    return Format("({} UNION ALL {})", on_devices,
                  PODIUM_TRY(UserIndex(work_, *source).Lookup(users)));
  }

  /// Loads those of the `devices` that a query gives, or of all. If a device has one user for good,
  /// only the moment at which that became known matters.
  Result<void> LoadLinks(const std::string& events, const std::string& devices) {
    const std::string sightings = PODIUM_TRY(Sightings(work_, events));
    const bool is_stored = !plan_.source.ReplacesRows() && !work_.known_at;
    const std::string known =
        is_stored ? Format(
                        "(SELECT anonymous_id AS _device, user_id AS _user, epoch_us(first_seen) "
                        "AS _time, epoch_us(first_seen) AS _from, {} AS _until FROM {})",
                        kNever, PODIUM_TRY(EverLinked(work_)))
                  : sightings;
    const std::string links =
        PODIUM_TRY(
            work_.Keep("links",
                       Format("SELECT _device, min(_user) AS _user, min(_time) AS _time, "
                              "min(_from) AS _from, min(_until) AS _until, max(_user) AS "
                              "_last_user FROM {} WHERE {} GROUP BY _device",
                              known, devices.empty() ? "true" : IsAmong("_device", devices))))
            .name;
    const std::string has_one_user =
        PODIUM_SQL("(_user = _last_user AND _until = {kNever})", kNever);
    PODIUM_TRY(Load(PODIUM_SQL("(FROM {links} WHERE {has_one_user})", links, has_one_user), ""));
    const std::string shared =
        PODIUM_SQL("FROM {links} WHERE NOT {has_one_user}", links, has_one_user);
    if (PODIUM_TRY(work_.context.engine().Integer("SELECT count(*) " + shared)) == 0) return {};
    return LoadShared(
        Format("{} WHERE {}", sightings, IsAmong("_device", "SELECT _device " + shared)));
  }

  /// Keys are slow to read, and matter only if a device has two users at one instant.
  Result<void> LoadShared(const std::string& sightings) {
    sql::Engine& engine = work_.context.engine();
    const std::string keyless =
        PODIUM_TRY(work_.Keep("sightings", "SELECT * EXCLUDE (_tie) FROM " + sightings)).name;
    const bool has_ties = PODIUM_TRY(engine.Integer(PODIUM_SQL(
                              "SELECT EXISTS (SELECT 1 FROM {keyless} GROUP BY _device, _time "
                              "HAVING min(_user) <> max(_user))",
                              keyless))) != 0;
    return has_ties ? Load(PODIUM_SQL("(FROM {sightings})", sightings),
                           "ORDER BY _device, _time, _tie, _user")
                    : Load(keyless, "ORDER BY _device, _time");
  }

  Result<void> Load(const std::string& sightings, std::string_view order) {
    return owners_.Load(work_.context.engine(),
                        Format("SELECT _device, _user::VARCHAR, _time, _from, _until FROM {} {}",
                               PODIUM_TRY(work_.Shard(sightings, "_device")), order));
  }

  Workspace& work_;
  const Plan& plan_;
  const Scope& scope_;
  Owners& owners_;
  std::string device_;
  std::vector<std::string> columns_;
};

}  // namespace

Result<std::unique_ptr<EventQuery>> EventQuery::Prepare(Workspace& work, const Scope& scope) {
  const Plan& plan = work.plan;
  std::shared_ptr<Owners> owners;
  std::string rows;
  if (plan.follows_identity) {
    owners = std::make_shared<Owners>(scope.times, scope.at_earlier_times,
                                      plan.source.identity->last_user_wins);
    rows = PODIUM_TRY(
        Stitcher(work, scope, *owners).Stitch(PODIUM_TRY(work.context.engine().Define(owners))));
  } else {
    rows = Format("(FROM {} WHERE _is_kept)",
                  PODIUM_TRY(WantedEvents(work, scope, StoredColumns(plan),
                                          MayBeOfWantedEntity(plan, scope))));
  }
  const bool is_update = scope.may_use_indexes && !scope.entities.empty();
  const bool has_few = is_update && !plan.origins.empty() && plan.FindOriginOfEntity() == nullptr;
  if (has_few) rows = PODIUM_TRY(work.Keep("events", "FROM " + rows)).name;
  rows = PODIUM_TRY(WithCopies(work, rows, has_few ? Rows::kFew : Rows::kMany));
  if (!scope.entities.empty() && !plan.IsOfPeople() && MayBeOfWantedEntity(plan, scope).empty()) {
    rows = Format("(FROM {} WHERE {})", rows, IsOfWantedEntity(plan, scope));
  }
  const std::string entity = plan.EntitySql("_device");
  rows = PODIUM_TRY(work.Shard(rows, entity));
  std::string outputs = entity + ", _time, _from, _until";
  for (const std::string& input : plan.inputs) outputs += ", " + input;
  return std::make_unique<EventQuery>(
      PODIUM_SQL("SELECT {outputs} FROM {rows} WHERE {entity} IS NOT NULL AND _from < _until",
                 outputs, rows, entity),
      std::move(owners));
}

EventQuery::~EventQuery() {
  if (owners_ != nullptr) owners_->Clear();
}

Result<void> UpdateIndexes(const Workspace& work) {
  if (!work.plan.IsOfPeople() || work.plan.source.ReplacesRows()) return {};
  const lake::TablePtr source = PODIUM_TRY(work.context.lake.Get(work.plan.spec.from));
  return UserIndex(work, *source).Update();
}

std::vector<std::string> StoredColumns(const Plan& plan) {
  std::vector<std::string> columns = BeforeCopying(sql::NamesOf(plan.read), plan.origins);
  if (!plan.follows_identity) return columns;
  const project::IdentitySpec& identity = *plan.source.identity;
  std::erase(columns, kPerson);
  std::erase(columns, identity.user);
  return silver::Distinct({columns, {identity.anonymous, kSentUser}});
}

std::string Lasting(const Workspace& work, const std::string& rows,
                    const std::vector<std::string>& columns) {
  return Format(
      "(SELECT {}, epoch_us({}) AS _time, {} AS _from, {} AS _until, true AS _is_kept FROM {})",
      sql::QuoteNames(columns), QuoteName(work.plan.source.time), work.KnownAfter("_time"), kNever,
      rows);
}

Result<std::string> EveryRow(Workspace& work) {
  const project::SilverSpec& source = work.plan.source;
  if (!source.ReplacesRows()) return work.Scan(source.table.name);
  return Format("(FROM {} WHERE _kind = 'version')", PODIUM_TRY(LoggedRows(work, source)));
}

}  // namespace podium::features
