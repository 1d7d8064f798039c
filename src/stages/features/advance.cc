#include "stages/features/advance.h"

#include <algorithm>
#include <functional>

#include "base/memory_budget.h"
#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/compute.h"
#include "stages/features/online_table.h"
#include "stages/features/summary/functions.h"
#include "stages/features/versions/copies.h"

namespace podium::features {
namespace {

using sql::QuoteName;
using sql::QuoteText;

/// A guess at the memory that a new event takes, while its entity's are gathered in a list.
constexpr int64_t kBytesPerEvent = 400;

/// Each time reads every summary anew, where the sweep only moves on.
constexpr size_t kMostTimes = 4;

/// Whether an event gives the same terms whoever it belongs to, and so a summary can change hands.
bool TermsIgnoreIdentity(const Plan& plan) {
  if (!plan.follows_identity) return true;
  const auto names_person = [&](const std::string& input) {
    const std::string text = ReplaceAll(ToLower(input), "\"", "");
    return text.contains(kPerson) ||
           text.contains(ReplaceAll(ToLower(plan.source.identity->user), "\"", ""));
  };
  return plan.IsOfPeople() &&
         std::ranges::none_of(plan.origins, std::bind_front(&Plan::CopiesByUser, &plan)) &&
         std::ranges::none_of(plan.inputs, names_person);
}

class Advancer {
 public:
  Advancer(Workspace& work, const Backlog& backlog, Relation records)
      : work_(work),
        changed_(backlog.changed),
        is_for_all_(backlog.all_realtime),
        records_(std::move(records)) {}

  Result<std::optional<Advanced>> Run(const std::vector<Micros>& times, Micros last_snapshot) {
    if (plan_.IsOfPeople() && PODIUM_TRY(MayMistakeUserForDevice())) return std::nullopt;
    const Relation& changed = changed_.entities;
    const std::string needs_sweep = Format("_needs_history OR _since < {}", last_snapshot);
    const Relation others = PODIUM_TRY(work_.Keep("others", Where(changed, needs_sweep)));
    std::string wanted = PODIUM_SQL("SELECT _entity FROM {changed}", changed);
    if (is_for_all_) wanted += PODIUM_SQL(" UNION SELECT entity FROM {records}", records_);

    const Relation events = PODIUM_TRY(KeepNewEvents());
    const std::string read = PODIUM_TRY(DefineReading(engine_, plan_.program));
    const std::string summary = PODIUM_TRY(SummarySql(engine_, plan_));
    const Relation summaries = PODIUM_RELATION(
        "SELECT entity AS _entity, {summary} AS _terms FROM {records}", summary, records_);
    Relation readings;
    for (const Micros at : times) {
      Relation own = summaries;
      if (plan_.IsOfPeople())
        own = Where(own, Format("NOT ({})", IsIn("_entity", "_entity", OwnedDevices(at))));
      const Relation gained = Gained(summaries, events, at);
      const std::string reading = PODIUM_SQL(R"(
          SELECT _entity, {at}::BIGINT AS _at, _reading.*
          FROM (SELECT _entity, {read}(own._terms, gained._terms, {at}) AS _reading
                FROM ({wanted}) AS wanted
                ANTI JOIN {others} USING (_entity)
                LEFT JOIN {own} AS own USING (_entity)
                LEFT JOIN {gained} AS gained USING (_entity)))",
                                             at, read, wanted, others, own, gained);
      PODIUM_TRY(work_.Gather(readings, reading));
    }
    // The sweep repairs a damaged summary, and reports a sum that overflows.
    if (PODIUM_TRY(work_.Exists(Where(readings, "NOT _is_valid")))) return std::nullopt;

    const AttributeVersions attributes =
        PODIUM_TRY(AttributeVersions::Load(work_, is_for_all_ ? Relation() : changed));
    return Advanced{ValuesOf(plan_, attributes.JoinTo(readings)), others, work_.Count(events)};
  }

 private:
  /// The devices whose events all belong to one user at `at`, with the entity that had them before.
  [[nodiscard]] Relation OwnedDevices(Micros at) const {
    return PODIUM_RELATION(R"(
        SELECT _device, _user, {prefix} || _device AS _entity FROM {links}
        WHERE NOT _is_shared AND _first_seen < {at})",
                           prefix_, changed_.links, at);
  }

  /// A user whose id is spelt like a device's entity shares that summary, which then cannot move.
  Result<bool> MayMistakeUserForDevice() {
    if (plan_.entity.type.kind != sql::Kind::kVarchar) return false;
    const Relation moving = Where(records_, IsIn("entity", "_entity", OwnedDevices(kNever)));
    if (!PODIUM_TRY(work_.Exists(moving))) return false;
    std::string after_prefix = plan_.device_prefix;
    ++after_prefix.back();
    const Relation rows = PODIUM_TRY(EveryRow(work_));
    const Relation users =
        PODIUM_RELATION(R"(
        FROM (SELECT {kSentUser} FROM {rows} UNION ALL SELECT {kSentUser} FROM {events})
        WHERE {kSentUser}::VARCHAR >= {prefix} AND {kSentUser}::VARCHAR < {after_prefix})",
                        kSentUser, rows, changed_.events, prefix_, QuoteText(after_prefix));
    return work_.Exists(users);
  }

  /// As `_entity`, `_device`, `_from`, `_until` and `_terms`. An anonymous event has no entity.
  Result<Relation> KeepNewEvents() {
    const std::string entity = SentEntity(plan_);
    const std::string device =
        plan_.IsOfPeople() ? QuoteName(plan_.source.identity->anonymous) : "NULL::VARCHAR";
    std::string inputs;
    for (const std::string& input : plan_.inputs) inputs += ", " + input;
    const std::string summarize = PODIUM_TRY(DefineSummaryOfEvent(engine_, plan_.program));
    const Relation events =
        PODIUM_TRY(WithCopies(work_, Where(changed_.events, "_is_new"), Rows::kFew));
    const std::string terms = PODIUM_SQL(R"(
        SELECT {entity} AS _entity, {device} AS _device, _from, _until,
               {summarize}('', _time, _time, {kNever}{inputs}, _copies) AS _terms
        FROM {events} WHERE coalesce({entity}, {device}) IS NOT NULL)",
                                         entity, device, summarize, kNever, inputs, events);
    return work_.Keep("terms", terms);
  }

  /// Each entity's list of further summaries: its new events', and its newly linked devices'.
  [[nodiscard]] Relation Gained(const Relation& summaries, const Relation& events,
                                Micros at) const {
    Relation gains = Where(events, PODIUM_SQL("_from < {at} AND {at} <= _until", at));
    if (plan_.IsOfPeople()) {
      const Relation owned = OwnedDevices(at);
      gains = PODIUM_RELATION(R"(
          SELECT coalesce(event._entity, _user, {prefix} || event._device) AS _entity, _terms
          FROM {gains} AS event LEFT JOIN {owned} AS owned ON event._device = owned._device
          UNION ALL
          SELECT _user, _terms FROM {summaries} AS stored JOIN {owned} AS owned USING (_entity))",
                              prefix_, gains, owned, summaries);
    }
    return PODIUM_RELATION("SELECT _entity, list(_terms) AS _terms FROM {gains} GROUP BY _entity",
                           gains);
  }

  Workspace& work_;
  const Plan& plan_ = work_.plan;
  sql::Engine& engine_ = work_.context.engine();
  const Changed& changed_;
  bool is_for_all_;
  Relation records_;
  std::string prefix_ = QuoteText(plan_.device_prefix);
};

}  // namespace

Result<std::optional<Advanced>> Advance(Workspace& work, const Backlog& backlog,
                                        const Relation& records, const std::vector<Micros>& times,
                                        Micros last_snapshot) {
  const Relation& events = backlog.changed.events;
  // Summaries hold the copies that snapshots leave out.
  if (times.size() > 1 && work.plan.FindHiddenOrigin() != nullptr) return std::nullopt;
  if (!backlog.then || times.front() < *backlog.then || times.size() > kMostTimes ||
      events.empty() || work.Count(events) > MemoryFor(MemoryUse::kEvents) / kBytesPerEvent ||
      !TermsIgnoreIdentity(work.plan)) {
    return std::nullopt;
  }
  return Advancer(work, backlog, records).Run(times, last_snapshot);
}

}  // namespace podium::features
