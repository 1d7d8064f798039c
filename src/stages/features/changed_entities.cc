#include "stages/features/changed_entities.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/changed_events.h"
#include "stages/features/events.h"
#include "stages/features/links.h"
#include "stages/features/versions/copies.h"
#include "stages/features/versions/log.h"
#include "stages/silver/workspace.h"

namespace podium::features {
namespace {

using silver::kSentUser;
using sql::QuoteName;

/// Why a row matters.
enum class Touch {
  kAged,    ///< The start of a window has passed over it.
  kGained,  ///< It came, or the clock has passed over it.
  kLost,
};

class Finder {
 public:
  Finder(Workspace& work, const Interim& interim)
      : work_(work),
        plan_(work.plan),
        interim_(interim),
        time_(QuoteName(plan_.source.time)),
        earlier_(interim.earlier),
        later_(interim.later) {}

  Result<Changed> Find() {
    std::vector<Workspace::Kept> lookups;
    lookups.reserve(plan_.origins.size());
    for (const Origin& origin : plan_.origins) {
      lookups.push_back(PODIUM_TRY(ChangedLookups(work_, interim_, origin)));
    }
    if (!CanTellEntities(lookups)) return Changed{.may_be_anyone = true};
    PODIUM_TRY(KeepEvents());
    std::vector<std::string> lists = PODIUM_TRY(TouchedRows(lookups));
    if (!lists.empty()) {
      std::string rows = Format("({})", Join(lists, " UNION ALL "));
      lists.clear();
      if (plan_.follows_identity) {
        rows = PODIUM_TRY(work_.Keep("touched", "FROM " + rows)).name;
        lists = {PODIUM_TRY(plan_.IsOfPeople() ? PeopleOfDevices(rows) : EntitiesOfDevices(rows))};
      }
      lists.insert(lists.begin(),
                   PODIUM_SQL("SELECT _entity, _since, {IsLost} AS _needs_history FROM {rows}",
                              IsLost(), rows));
    }
    for (const Attributes& attributes : plan_.attributes) {
      const std::string keys = PODIUM_TRY(TouchedKeys(work_, interim_, attributes.origin));
      if (keys.empty()) continue;
      lists.push_back(PODIUM_SQL(
          "SELECT _key::VARCHAR AS _entity, _since, false AS _needs_history FROM ({keys})", keys));
    }
    if (lists.empty()) return changed_;
    changed_.entities = PODIUM_TRY(work_.Keep(
        "changed",
        PODIUM_SQL("SELECT _entity, min(_since)::BIGINT AS _since, bool_or(_needs_history) AS "
                   "_needs_history FROM ({lists}) WHERE _entity IS NOT NULL GROUP BY _entity",
                   Join(lists, " UNION ALL "))));
    return changed_;
  }

 private:
  static int Number(Touch touch) { return std::to_underlying(touch); }
  static std::string IsLost() { return Format("_touch = {}", Number(Touch::kLost)); }

  /// Whether a row says which entities it belongs to, and belonged to at the last run.
  [[nodiscard]] bool CanTellEntities(const std::vector<Workspace::Kept>& lookups) const {
    const Origin* origin = plan_.FindOriginOfEntity();
    if (origin == nullptr) return !plan_.IsOfHistory();
    const auto copies_by_user = std::bind_front(&Plan::CopiesByUser, &plan_);
    return lookups[origin - plan_.origins.data()].rows == 0 &&
           std::ranges::none_of(plan_.origins, copies_by_user);
  }

  /// The source's `rows`, once for each entity that they have at some time if that is a copy.
  Result<std::string> WithEntity(const std::string& rows) {
    if (plan_.FindOriginOfEntity() == nullptr) return rows;
    return WithCopies(work_, rows, Rows::kFew);
  }

  /// Those of the source as of any time for which `predicate` holds, as if they never ended.
  Result<std::string> RowsWhere(const std::string& predicate) {
    return Format(
        "(SELECT *, epoch_us({0}) AS _time, epoch_us({0}) AS _from, {1} AS _until "
        "FROM {2} WHERE {3})",
        time_, kNever, PODIUM_TRY(EveryRow(work_)), predicate);
  }

  /// The engine skips the row groups that lie outside it.
  Result<std::string> RowsBetween(Micros from, Micros until) {
    return RowsWhere(PODIUM_SQL("{time} >= {from} AND {time} < {until}", time_,
                                sql::InstantLiteral(from), sql::InstantLiteral(until)));
  }

  Result<void> KeepEvents() {
    const std::string events = PODIUM_TRY(ChangedEvents(work_, interim_));
    if (!events.empty()) changed_.events = PODIUM_TRY(work_.Keep("altered", events));
    return {};
  }

  /// The times that the start of some window has passed over.
  [[nodiscard]] std::set<std::pair<Micros, Micros>> AgedTimes() const {
    std::set<std::pair<Micros, Micros>> ranges;
    const auto add = [&](const std::optional<Window>& window) {
      if (window && window->Start(earlier_) < window->Start(later_)) {
        ranges.emplace(window->Start(earlier_), window->Start(later_));
      }
    };
    add(plan_.program.activity);
    for (const Measure& measure : plan_.program.measures) add(measure.window);
    return ranges;
  }

  /// Queries for `_entity`, with identity `_device` and `_is_link`, and `_since` and `_touch`.
  Result<std::vector<std::string>> TouchedRows(const std::vector<Workspace::Kept>& lookups) {
    std::string outputs = Format("{}::VARCHAR AS _entity",
                                 plan_.IsOfPeople() ? kSentUser : QuoteName(plan_.entity.name));
    if (plan_.follows_identity) {
      outputs += PODIUM_SQL(", {anonymous} AS _device, {kSentUser} IS NOT NULL AS _is_link",
                            QuoteName(plan_.source.identity->anonymous), kSentUser);
    }
    std::vector<std::string> lists;
    if (!changed_.events.name.empty()) {
      lists.push_back(
          Format("SELECT {}, _since, CASE WHEN _copies > 0 THEN {} ELSE {} END AS _touch FROM {}",
                 outputs, Number(Touch::kGained), Number(Touch::kLost),
                 PODIUM_TRY(WithEntity(changed_.events.name))));
    }
    for (const auto& [from, until] : AgedTimes()) {
      lists.push_back(Format("SELECT {}, {} AS _since, {} AS _touch FROM {}", outputs, kNever,
                             Number(Touch::kAged),
                             PODIUM_TRY(WithEntity(PODIUM_TRY(RowsBetween(from, until))))));
    }
    for (size_t i = 0; i < lookups.size(); ++i) {
      if (lookups[i].rows == 0) continue;
      const std::string rows = PODIUM_TRY(RowsThatLookUp(plan_.origins[i], lookups[i].name));
      lists.push_back(Format("SELECT {}, greatest(_time, _since) AS _since, {} AS _touch FROM {}",
                             outputs, Number(Touch::kLost), PODIUM_TRY(WithEntity(rows))));
    }
    PODIUM_TRY(AddEventlessLinks(lists));
    AddOutlivingLinks(lists);
    return lists;
  }

  /// The rows that `keys`, from `ChangedLookups`, can matter to, with its `_since`.
  Result<std::string> RowsThatLookUp(const Origin& origin, const std::string& keys) {
    const std::string rows = PODIUM_TRY(RowsWhere("true"));
    const auto joined = [&](const std::string& wanted, const std::string& key) {
      return PODIUM_SQL(
          "SELECT event.*, _since FROM {rows} AS event JOIN {wanted} AS wanted ON {key} = _key AND "
          "_time >= _earliest",
          rows, wanted, key);
    };
    const auto& identity = plan_.source.identity;
    if (!identity || origin.by[0] != identity->user) {
      return Format("({})", joined(keys, QuoteName(origin.by[0])));
    }
    const std::string devices = Format(
        "(SELECT DISTINCT anonymous_id AS _key, _earliest, _since FROM {} AS users JOIN {} AS "
        "links "
        "ON user_id = users._key)",
        keys, PODIUM_TRY(EverLinked(work_)));
    return Format("({} UNION ALL {} AND {} IS NULL)", joined(keys, kSentUser),
                  joined(devices, QuoteName(identity->anonymous)), kSentUser);
  }

  /// `links` have `_device`, `_user` and `_time`.
  [[nodiscard]] std::string TouchedLinks(const std::string& links, const std::string& since,
                                         Touch touch) const {
    return Format(
        "SELECT {} AS _entity, _device, true AS _is_link, {} AS _since, {} AS _touch FROM ({})",
        plan_.IsOfPeople() ? "_user::VARCHAR" : "NULL::VARCHAR", since, Number(touch), links);
  }

  Result<void> AddEventlessLinks(std::vector<std::string>& lists) const {
    const std::optional<lake::TableName> state = EventlessLinks(plan_);
    if (!state) return {};
    if (const lake::Changes* changes = interim_.FeedOf(*state)) {
      lists.push_back(
          TouchedLinks(EventlessLinksIn(plan_, changes->added), "_time", Touch::kGained));
      if (!changes->went.empty()) {
        lists.push_back(
            TouchedLinks(EventlessLinksIn(plan_, changes->removed), "_time", Touch::kLost));
      }
    }
    if (earlier_ < later_) {
      lists.push_back(TouchedLinks(EventlessLinksIn(plan_, PODIUM_TRY(work_.Scan(*state))),
                                   std::to_string(kNever), Touch::kGained) +
                      Format(" WHERE _time BETWEEN {} AND {}", earlier_, later_ - 1));
    }
    return {};
  }

  void AddOutlivingLinks(std::vector<std::string>& lists) const {
    const std::optional<lake::TableName> links = OutlivingLinks(plan_);
    const lake::Changes* changes = links ? interim_.FeedOf(*links) : nullptr;
    if (changes == nullptr) return;
    const std::string moved = Format(
        "SELECT anonymous_id AS _device, user_id AS _user, epoch_us(first_seen) AS _time FROM ({})",
        NetRows(changes->came, changes->went, "anonymous_id, user_id, first_seen"));
    lists.push_back(TouchedLinks(moved + " WHERE _copies > 0", "_time", Touch::kGained));
    lists.push_back(TouchedLinks(moved + " WHERE _copies < 0", "_time", Touch::kLost));
  }

  /// Any row of a device can matter to anyone who has used it. On a shared one, a row that it gains
  /// can take events away from another user.
  Result<std::string> PeopleOfDevices(const std::string& rows) {
    const std::string devices = PODIUM_SQL(
        "(SELECT _device, min(_since) AS _since, max(_touch) AS _touch FROM {rows} GROUP BY "
        "_device)",
        rows);
    changed_.links = PODIUM_TRY(work_.Keep(
        "touched_links",
        Format(
            "SELECT _device, _user::VARCHAR AS _user, _first_seen, count(*) OVER device > 1 OR "
            "min(_until) OVER device < {} AS _is_shared, _since, _touch FROM {} AS links JOIN {} "
            "AS touched USING (_device) WINDOW device AS (PARTITION BY _device)",
            kNever, PODIUM_TRY(LinksOfDevices("SELECT _device FROM " + rows)), devices)));
    const std::string is_unsettled =
        Format("{} OR (_is_shared AND _touch = {})", IsLost(), Number(Touch::kGained));
    return PODIUM_SQL(
        "SELECT _user, _since, {is_unsettled} FROM {name} UNION ALL SELECT {DevicePrefix} || "
        "_device, _since, true FROM {name} "
        "WHERE {is_unsettled} UNION ALL SELECT {DevicePrefix} || _device, _since, {IsLost} FROM "
        "{devices}",
        is_unsettled, changed_.links.name, sql::QuoteText(plan_.DevicePrefix()), IsLost(), devices);
  }

  /// At least those of the devices that a query gives: `_device`, `_user`, `_first_seen`, and the
  /// least `_until` of their sightings.
  Result<std::string> LinksOfDevices(const std::string& devices) {
    if (!plan_.source.ReplacesRows()) {
      return Format(
          "(SELECT anonymous_id AS _device, user_id AS _user, epoch_us(first_seen) AS "
          "_first_seen, {} AS _until FROM {})",
          kNever, PODIUM_TRY(EverLinked(work_)));
    }
    const std::string events =
        PODIUM_TRY(EventVersions(work_, SightingColumns(plan_),
                                 IsAmong(QuoteName(plan_.source.identity->anonymous), devices)));
    return Format(
        "(SELECT _device, _user, min(_from) AS _first_seen, min(_until) AS _until FROM {} "
        "GROUP BY _device, _user)",
        PODIUM_TRY(Sightings(work_, events)));
  }

  /// A link can change the user of each anonymous event on its device.
  Result<std::string> EntitiesOfDevices(const std::string& rows) {
    const std::string anonymous = Format(
        "(SELECT event.*, _since FROM {} AS event JOIN (SELECT _device, min(_since) AS _since "
        "FROM {} WHERE _is_link GROUP BY ALL) ON {} = _device)",
        PODIUM_TRY(RowsWhere(PODIUM_SQL("{kSentUser} IS NULL", kSentUser))), rows,
        QuoteName(plan_.source.identity->anonymous));
    return Format("SELECT {}::VARCHAR, _since, true FROM {}", QuoteName(plan_.entity.name),
                  PODIUM_TRY(WithEntity(anonymous)));
  }

  Workspace& work_;
  const Plan& plan_;
  const Interim& interim_;
  std::string time_;
  Micros earlier_;
  Micros later_;
  Changed changed_;
};

}  // namespace

Result<Changed> FindChanges(Workspace& work, const Interim& interim) {
  return Finder(work, interim).Find();
}

}  // namespace podium::features
