#include "stages/features/changed_entities.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/vector.h"
#include "stages/features/changed_events.h"
#include "stages/features/events.h"
#include "stages/features/links.h"
#include "stages/features/versions/copies.h"
#include "stages/features/versions/log.h"

namespace podium::features {
namespace {

using sql::QuoteName;

/// Why a row matters, as `_touch`. Where several reasons apply, the greatest decides.
constexpr int kAged = 0;    ///< The start of a window has passed over it.
constexpr int kGained = 1;  ///< It was added, or the clock has passed over it.
constexpr int kLost = 2;

class ChangeFinder {
 public:
  ChangeFinder(Workspace& work, const InputChanges& since)
      : work_(work), plan_(work.plan), since_(since) {}

  Result<Changed> Find() {
    std::vector<Relation> lookups;
    lookups.reserve(plan_.origins.size());
    for (const Origin& origin : plan_.origins) {
      lookups.push_back(PODIUM_TRY(ChangedLookups(work_, since_, origin)));
    }
    if (!CanTellEntities(lookups)) return Changed{.may_be_anyone = true};
    changed_.events_have_copies =
        !plan_.origins.empty() && PODIUM_TRY(StoredCopiesHold(work_, since_.earlier));
    changed_.events = PODIUM_TRY(ChangedEvents(work_, since_, changed_.events_have_copies));
    PODIUM_TRY(TouchEvents(lookups));
    PODIUM_TRY(TouchLinks());

    std::vector<std::string> lists = PODIUM_TRY(EntitiesOfTouchedRows());
    for (const AttributeTable& attributes : plan_.attribute_tables) {
      const Relation keys = PODIUM_TRY(TouchedKeys(work_, since_, attributes.origin));
      if (keys.empty()) continue;
      lists.push_back(PODIUM_SQL(R"(
          SELECT _key::VARCHAR AS _entity, _since, false AS _needs_history, true AS _is_relisted
          FROM {keys})",
                                 keys));
    }
    if (!lists.empty()) PODIUM_TRY(KeepEntities(UnionAll(lists)));
    return changed_;
  }

 private:
  /// No query or one, for the columns of `Changed::entities`, with repeats.
  Result<std::vector<std::string>> EntitiesOfTouchedRows() {
    Relation rows = UnionAll(touched_);
    if (rows.empty()) return {};
    const bool is_kept = touched_.size() == 1 && !changed_.events.empty();
    if (plan_.follows_identity && !is_kept) {
      rows = PODIUM_TRY(work_.Keep("touched", rows));
      if (work_.Count(rows) == 0) return {};
    }
    std::vector<std::string> lists = {PODIUM_SQL(
        "SELECT _entity, _since, _touch = {kLost} AS _needs_history FROM {rows}", kLost, rows)};
    if (plan_.follows_identity) {
      lists.push_back(
          PODIUM_TRY(plan_.IsOfPeople() ? PeopleOfDevices(rows) : EntitiesOfDevices(rows)));
    }
    return std::vector{
        PODIUM_SQL("SELECT _entity, _since, _needs_history, false AS _is_relisted FROM {lists}",
                   UnionAll(lists))};
  }

  Result<void> KeepEntities(const Relation& rows) {
    const std::string query = PODIUM_SQL(R"(
        SELECT _entity, min(_since)::BIGINT AS _since, bool_or(_needs_history) AS _needs_history,
               bool_or(_is_relisted) AS _is_relisted
        FROM {rows} WHERE _entity IS NOT NULL GROUP BY _entity)",
                                         rows);
    const Relation& entities = changed_.entities = PODIUM_TRY(work_.Keep("changed", query));
    if (work_.Count(entities) == 0) return {};
    return work_.context.engine().ForEachBatch(
        PODIUM_SQL(
            "SELECT min(_since), bool_or(_needs_history), bool_or(_is_relisted) FROM {entities}",
            entities),
        [&](const sql::Batch& batch) {
          changed_.earliest = static_cast<Micros>(batch[0].Integer(0));
          changed_.some_need_history = batch[1].At<bool>(0);
          changed_.some_are_relisted = batch[2].At<bool>(0);
        });
  }

  /// Whether a row says which entities it belongs to, and belonged to at the last run.
  [[nodiscard]] bool CanTellEntities(const std::vector<Relation>& lookups) const {
    const Origin* origin = plan_.FindOriginOfEntity();
    if (origin == nullptr) return !plan_.IsOfHistory();
    const auto copies_by_user = std::bind_front(&Plan::CopiesByUser, &plan_);
    return work_.Count(lookups[origin - plan_.origins.data()]) == 0 &&
           std::ranges::none_of(plan_.origins, copies_by_user);
  }

  /// The source's `rows`, once for each entity that they have at some time if that is a copy.
  Result<Relation> WithEntity(const Relation& rows) {
    if (plan_.FindOriginOfEntity() == nullptr) return rows;
    return WithCopies(work_, rows, Rows::kFew);
  }

  /// The times that the start of some window has passed over.
  [[nodiscard]] std::set<std::pair<Micros, Micros>> AgedTimes() const {
    std::set<std::pair<Micros, Micros>> ranges;
    const auto add = [&](const std::optional<Window>& window) {
      if (window && window->Start(since_.earlier) < window->Start(since_.later)) {
        ranges.emplace(window->Start(since_.earlier), window->Start(since_.later));
      }
    };
    add(plan_.program.activity);
    for (const Measure& measure : plan_.program.measures) add(measure.window);
    return ranges;
  }

  Result<void> TouchEvents(const std::vector<Relation>& lookups) {
    std::string outputs = SentEntity(plan_) + " AS _entity";
    if (plan_.follows_identity) {
      outputs += PODIUM_SQL(", {anonymous} AS _device, {kSentUser} IS NOT NULL AS _is_link",
                            QuoteName(plan_.source.identity->anonymous), kSentUser);
    }
    const auto add = [&](const Relation& events, const auto& since,
                         const auto& touch) -> Result<void> {
      if (events.empty()) return {};
      const Relation rows = PODIUM_TRY(WithEntity(events));
      touched_.push_back(
          PODIUM_SQL("SELECT {outputs}, {since} AS _since, {touch} AS _touch FROM {rows}", outputs,
                     since, touch, rows));
      return {};
    };
    PODIUM_TRY(
        add(changed_.events, "_since",
            PODIUM_SQL("CASE WHEN _copies > 0 THEN {kGained} ELSE {kLost} END", kGained, kLost)));
    for (const auto& [from, until] : AgedTimes()) {
      PODIUM_TRY(add(PODIUM_TRY(EventsBetween(work_, from, until)), kNever, kAged));
    }
    for (size_t i = 0; i < lookups.size(); ++i) {
      if (work_.Count(lookups[i]) == 0) continue;
      const Relation events = PODIUM_TRY(EventsThatLookUp(plan_.origins[i], lookups[i]));
      PODIUM_TRY(add(events, "greatest(_time, _since)", kLost));
    }
    return {};
  }

  /// The events that `keys`, from `ChangedLookups`, can matter to, with its `_since`.
  Result<Relation> EventsThatLookUp(const Origin& origin, const Relation& keys) {
    const auto joined = [&](const Relation& wanted, const std::string& key) -> Result<std::string> {
      const Among among{key, wanted, "_key"};
      const Relation events = AsEvents(work_, PODIUM_TRY(EveryRow(work_, among)));
      return PODIUM_SQL(R"(
          SELECT event.*, _since FROM {events} AS event
          JOIN {wanted} AS wanted ON {key} = _key AND _time >= _earliest)",
                        events, wanted, QuoteName(key));
    };
    const auto& identity = plan_.source.identity;
    if (!identity || origin.by[0] != identity->user) {
      return Relation::Query(PODIUM_TRY(joined(keys, origin.by[0])));
    }
    const Relation links = PODIUM_TRY(
        LinksOfUsers(work_, PODIUM_RELATION("SELECT _key::VARCHAR AS _entity FROM {keys}", keys)));
    const Relation devices = PODIUM_RELATION(R"(
        SELECT DISTINCT _device AS _key, _earliest, _since
        FROM {keys} AS users JOIN {links} AS links ON _user = users._key)",
                                             keys, links);
    const std::string sent = PODIUM_TRY(joined(keys, kSentUser));
    const std::string stitched = PODIUM_TRY(joined(devices, identity->anonymous));
    return UnionAll({sent, stitched + Format(" AND {} IS NULL", kSentUser)});
  }

  /// Those that are added or removed without an event of the source.
  Result<void> TouchLinks() {
    const std::string entity = plan_.IsOfPeople() ? "_user::VARCHAR" : "NULL::VARCHAR";
    const auto add = [&](const Relation& links, const auto& since, int touch) {
      if (links.empty()) return;
      touched_.push_back(PODIUM_SQL(R"(
          SELECT {entity} AS _entity, _device, true AS _is_link, {since} AS _since, {touch} AS _touch
          FROM {links})",
                                    entity, since, touch, links));
    };
    if (const auto log = DroppedLinksTable(plan_)) {
      if (const lake::Changes* changes = since_.FeedOf(*log)) {
        add(DroppedLinksIn(plan_, changes->added), "_time", kGained);
        if (!changes->gross_removed.empty())
          add(DroppedLinksIn(plan_, changes->removed), "_time", kLost);
      }
      if (since_.earlier < since_.later) {
        add(PODIUM_TRY(DroppedLinksBetween(work_, since_.earlier, since_.later)), kNever, kGained);
      }
    }
    const auto table = RetainedLinksTable(plan_);
    if (const lake::Changes* changes = table ? since_.FeedOf(*table) : nullptr) {
      const Relation links = LinksIn(NetRows(changes->gross_added, changes->gross_removed,
                                             "anonymous_id, user_id, first_seen"));
      add(Where(links, "_copies > 0"), "_time", kGained);
      add(Where(links, "_copies < 0"), "_time", kLost);
    }
    return {};
  }

  /// Any row of a device can matter to anyone who has used it. On a shared one, a row that it gains
  /// can take events away from another user.
  Result<std::string> PeopleOfDevices(const Relation& touched) {
    const Relation devices = PODIUM_RELATION(R"(
        SELECT _device, min(_since) AS _since, max(_touch) AS _touch
        FROM {touched} GROUP BY _device)",
                                             touched);
    const Relation links = PODIUM_TRY(DatedLinks(touched));
    const std::string touched_links = PODIUM_SQL(R"(
        SELECT _device, _user::VARCHAR AS _user, _from AS _first_seen, _since, _touch,
               count(*) OVER device > 1 OR min(_until) OVER device < {kNever} AS _is_shared
        FROM {links} AS links JOIN {devices} AS touched USING (_device)
        WINDOW device AS (PARTITION BY _device))",
                                                 kNever, links, devices);
    changed_.links = PODIUM_TRY(work_.Keep("touched_links", touched_links));
    const std::string may_lose_events =
        PODIUM_SQL("_touch = {kLost} OR (_is_shared AND _touch = {kGained})", kLost, kGained);
    const std::string prefix = sql::QuoteText(plan_.device_prefix);
    return PODIUM_SQL(R"(
        SELECT _user, _since, {may_lose_events} FROM {links}
        UNION ALL SELECT {prefix} || _device, _since, true FROM {links} WHERE {may_lose_events}
        UNION ALL SELECT {prefix} || _device, _since, _touch = {kLost} FROM {devices})",
                      may_lose_events, changed_.links, prefix, kLost, devices);
  }

  /// At least those of the devices in `rows`: `_device`, `_user`, and the least `_from` and
  /// `_until` of their logins.
  Result<Relation> DatedLinks(const Relation& rows) {
    if (!plan_.source.ReplacesRows()) return LinksOfDevices(work_, rows);
    const Relation keys = PODIUM_TRY(LoggedRows(work_, plan_.source, OnDevices(plan_, rows)));
    const Relation versions = PODIUM_TRY(EventVersions(work_, LoginColumns(plan_), keys));
    const Relation logins = PODIUM_TRY(Logins(work_, versions, rows));
    return PODIUM_RELATION(R"(
        SELECT _device, _user, min(_from) AS _from, min(_until) AS _until
        FROM {logins} GROUP BY _device, _user)",
                           logins);
  }

  /// A link can change the user of each anonymous event on its device.
  Result<std::string> EntitiesOfDevices(const Relation& touched) {
    const Among linked = OnDevices(plan_, Where(touched, "_is_link"));
    const Relation events = AsEvents(
        work_, Where(PODIUM_TRY(EveryRow(work_, linked)), Format("{} IS NULL", kSentUser)));
    const Relation relinked =
        PODIUM_RELATION(R"(
        SELECT event.*, _since FROM {events} AS event
        JOIN (SELECT _device, min(_since) AS _since FROM {touched} WHERE _is_link GROUP BY ALL)
          ON {anonymous} = _device)",
                        events, touched, QuoteName(plan_.source.identity->anonymous));
    const std::string entity = plan_.EntityText();
    return PODIUM_SQL("SELECT {entity}, _since, true FROM {relinked}", entity,
                      PODIUM_TRY(WithEntity(relinked)));
  }

  Workspace& work_;
  const Plan& plan_;
  const InputChanges& since_;
  Changed changed_;
  /// Queries for `_entity`, with identity `_device` and `_is_link`, and `_since` and `_touch`.
  std::vector<std::string> touched_;
};

}  // namespace

Result<Changed> FindChanges(Workspace& work, const InputChanges& since) {
  return ChangeFinder(work, since).Find();
}

}  // namespace podium::features
