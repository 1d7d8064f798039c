#include "stages/features/advance.h"

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/compute.h"
#include "stages/features/online_table.h"
#include "stages/features/summary/functions.h"
#include "stages/features/versions/copies.h"
#include "stages/silver/workspace.h"

namespace podium::features {
namespace {

using silver::kSentUser;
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
  Advancer(Workspace& work, const Backlog& backlog, std::string records)
      : work_(work),
        plan_(work.plan),
        engine_(work.context.engine()),
        changed_(backlog.changed),
        is_for_all_(backlog.all_realtime),
        records_(std::move(records)),
        prefix_(QuoteText(plan_.DevicePrefix())) {}

  Result<std::optional<Advanced>> Run(const std::vector<Micros>& times, Micros settled) {
    if (plan_.IsOfPeople() && PODIUM_TRY(MayMistakeUserForDevice())) return std::nullopt;
    Advanced advanced;
    advanced.others = PODIUM_TRY(work_.Keep(
        "others",
        PODIUM_SQL("SELECT _entity, _since FROM {name} WHERE _needs_history OR _since < {settled}",
                   changed_.entities.name, settled)));
    std::string entities = "SELECT _entity FROM " + changed_.entities.name;
    if (is_for_all_) entities += " UNION SELECT entity FROM " + records_;
    entities =
        PODIUM_SQL("(SELECT _entity FROM ({entities}) AS wanted ANTI JOIN {name} USING (_entity))",
                   entities, advanced.others.name);

    const Workspace::Kept events = PODIUM_TRY(KeepNewEvents());
    advanced.events = events.rows;
    const std::string read = PODIUM_TRY(DefineReading(engine_, plan_.program));
    const std::string summaries = Format("(SELECT entity AS _entity, {} AS _terms FROM {})",
                                         PODIUM_TRY(SummarySql(engine_, plan_)), records_);
    std::string readings;
    for (const Micros at : times) {
      PODIUM_TRY(work_.Gather(
          readings,
          Format(
              "SELECT _entity, {0}::BIGINT AS _at, _reading.* FROM (SELECT _entity, "
              "{1}(own._terms, gained._terms, {0}) AS _reading FROM {2} AS wanted "
              "LEFT JOIN ({3}) AS own USING (_entity) LEFT JOIN ({4}) AS gained USING (_entity))",
              at, read, entities, Own(summaries, at), Gained(summaries, events.name, at))));
    }
    // The sweep mends a summary, and reports a sum.
    if (PODIUM_TRY(Exists(PODIUM_SQL("{readings} WHERE NOT _is_sound", readings))))
      return std::nullopt;

    const AttributeVersions attributes =
        PODIUM_TRY(AttributeVersions::Load(work_, is_for_all_ ? "" : changed_.entities.name));
    advanced.values = ValuesSql(plan_, attributes.JoinTo(readings));
    return advanced;
  }

 private:
  Result<bool> Exists(const std::string& rows) {
    return PODIUM_TRY(engine_.Integer(
               PODIUM_SQL("SELECT count(*) FROM (SELECT 1 FROM {rows} LIMIT 1)", rows))) > 0;
  }

  /// The devices whose events all belong to one user at `at`, with the entity that had them before.
  [[nodiscard]] std::string OwnedDevices(Micros at) const {
    return PODIUM_SQL(
        "(SELECT _device, _user, {prefix} || _device AS _entity FROM {name} WHERE NOT _is_shared "
        "AND "
        "_first_seen < {at})",
        prefix_, changed_.links.name, at);
  }

  /// A user whose id is spelt like a device's entity shares that summary, which then cannot move.
  Result<bool> MayMistakeUserForDevice() {
    if (plan_.entity.type.kind != sql::Kind::kVarchar ||
        !PODIUM_TRY(Exists(Format("{} AS owned JOIN {} AS stored ON _entity = entity",
                                  OwnedDevices(kNever), records_)))) {
      return false;
    }
    std::string after_prefix = plan_.DevicePrefix();
    ++after_prefix.back();
    const std::string test =
        PODIUM_SQL("{kSentUser}::VARCHAR >= {prefix} AND {kSentUser}::VARCHAR < {after_prefix}",
                   kSentUser, prefix_, QuoteText(after_prefix));
    return Exists(Format("(SELECT 1 FROM {1} WHERE {0} UNION ALL SELECT 1 FROM {2} WHERE {0})",
                         test, PODIUM_TRY(EveryRow(work_)), changed_.events.name));
  }

  /// As `_entity`, `_device`, `_from`, `_until` and `_terms`. An anonymous event has no entity.
  Result<Workspace::Kept> KeepNewEvents() {
    const bool of_people = plan_.IsOfPeople();
    const std::string entity = (of_people ? kSentUser : QuoteName(plan_.entity.name)) + "::VARCHAR";
    const std::string device =
        of_people ? QuoteName(plan_.source.identity->anonymous) : "NULL::VARCHAR";
    std::string event = Format("'', _time, _time, {}", kNever);
    for (const std::string& input : plan_.inputs) event += ", " + input;
    const std::string events = PODIUM_TRY(WithCopies(
        work_, PODIUM_SQL("(FROM {name} WHERE _is_new)", changed_.events.name), Rows::kFew));
    return work_.Keep(
        "terms",
        Format("SELECT {0} AS _entity, {1} AS _device, _from, _until, {2}({3}, _copies) AS _terms "
               "FROM {4} WHERE coalesce({0}, {1}) IS NOT NULL",
               entity, device, PODIUM_TRY(DefineSummaryOfEvent(engine_, plan_.program)), event,
               events));
  }

  /// The stored summaries that stay with their entities.
  [[nodiscard]] std::string Own(const std::string& summaries, Micros at) const {
    if (!plan_.IsOfPeople()) return "FROM " + summaries;
    return Format("FROM {} AS stored ANTI JOIN {} AS owned USING (_entity)", summaries,
                  OwnedDevices(at));
  }

  /// Each entity's list of further summaries: its new events', and its newly linked devices'.
  [[nodiscard]] std::string Gained(const std::string& summaries, const std::string& events,
                                   Micros at) const {
    const std::string counts = PODIUM_SQL("_from < {at} AND {at} <= _until", at);
    std::string gains =
        PODIUM_SQL("SELECT _entity, _terms FROM {events} WHERE {counts}", events, counts);
    if (plan_.IsOfPeople()) {
      gains = Format(
          "SELECT coalesce(event._entity, _user, {0} || event._device) AS _entity, _terms "
          "FROM {1} AS event LEFT JOIN {2} AS owned ON event._device = owned._device "
          "WHERE {3} UNION ALL "
          "SELECT _user, _terms FROM {4} AS stored JOIN {2} AS owned USING (_entity)",
          prefix_, events, OwnedDevices(at), counts, summaries);
    }
    return PODIUM_SQL("SELECT _entity, list(_terms) AS _terms FROM ({gains}) GROUP BY _entity",
                      gains);
  }

  Workspace& work_;
  const Plan& plan_;
  sql::Engine& engine_;
  const Changed& changed_;
  bool is_for_all_;
  std::string records_;
  std::string prefix_;
};

}  // namespace

Result<std::optional<Advanced>> Advance(Workspace& work, const Backlog& backlog,
                                        const std::string& records,
                                        const std::vector<Micros>& times, Micros settled) {
  const Workspace::Kept& events = backlog.changed.events;
  // Summaries hold the copies that snapshots leave out.
  if (times.size() > 1 && work.plan.FindHiddenOrigin() != nullptr) return std::nullopt;
  if (!backlog.then || times.front() < *backlog.then || times.size() > kMostTimes ||
      events.name.empty() || events.rows > BudgetBytes(work.context) / kBytesPerEvent ||
      !TermsIgnoreIdentity(work.plan)) {
    return std::nullopt;
  }
  return Advancer(work, backlog, records).Run(times, settled);
}

}  // namespace podium::features
