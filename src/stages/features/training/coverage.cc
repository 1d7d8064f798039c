#include "stages/features/training/coverage.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/links.h"
#include "stages/features/versions/copies.h"
#include "stages/features/versions/log.h"
#include "stages/step/retention.h"

namespace podium::features {
namespace {

using sql::QuoteName;

/// Those whose entity has an event that had happened, but whose earliest version is dated later.
Result<int64_t> CountWithoutVersion(Workspace& work, const Relation& requests) {
  const Plan& plan = work.plan;
  if (plan.IsOfHistory()) return 0;
  const std::vector<std::string> columns =
      plan.IsOfPeople() ? LoginColumns(plan) : BeforeCopying({plan.entity.name}, plan.origins);
  Relation events = PODIUM_TRY(TimesWithoutVersion(work, columns));
  if (events.empty()) return 0;
  std::string entity = plan.EntityText();
  if (plan.IsOfPeople()) {
    const std::string device = QuoteName(plan.source.identity->anonymous);
    const Relation links = PODIUM_TRY(EverLinked(work));
    events = PODIUM_RELATION(R"(
        FROM {events} AS event LEFT JOIN (SELECT DISTINCT _device, _user FROM {links}) AS link
          ON {kSentUser} IS NULL AND {device} = _device)",
                             events, links, kSentUser, device);
    const std::string user = Format("coalesce({}::VARCHAR, _user::VARCHAR)", kSentUser);
    entity = identity::PersonSql(user, device, plan.device_prefix);
  } else if (plan.FindOriginOfEntity() != nullptr) {
    events = PODIUM_TRY(WithCopies(work, events, Rows::kMany));
  }
  return work.context.engine().Integer(PODIUM_SQL(R"(
      SELECT count(*) FROM {requests} AS label
      SEMI JOIN (SELECT {entity} AS _entity, _from, _until FROM {events}) AS event
        ON label._entity = event._entity AND _from < _at AND _at <= _until)",
                                                  requests, entity, events));
}

/// The first time as of which the events from `cutoff` on give the value that is served. A value
/// without a window is served from no more than `retain` keeps.
Micros FirstCoveredTime(const Plan& plan, const Measure& measure, Micros cutoff) {
  if (measure.window) return measure.window->LeavesAt(cutoff - 1);
  return cutoff + plan.source.table.retain.value_or(0);
}

}  // namespace

Result<std::vector<std::string>> CheckCoverage(Workspace& work, const Relation& requests) {
  const Plan& plan = work.plan;
  const std::string source = plan.spec.from.ToString();
  std::vector<std::string> notes;
  const auto cutoff = step::RetainedFrom(*PODIUM_TRY(work.context.lake.Get(plan.spec.from)));
  if (const std::vector<Measure>& measures = plan.program.measures; cutoff && !measures.empty()) {
    const auto first_covered = [&](const Measure& each) {
      return FirstCoveredTime(plan, each, *cutoff);
    };
    const Measure& longest = *std::ranges::max_element(measures, {}, first_covered);
    const Micros first = first_covered(longest);
    const std::string cause =
        Format("the `retain` of {} has dropped those before {}", source, FormatInstant(*cutoff));
    if (const int64_t labels = PODIUM_TRY(work.CountWhere(requests, Format("_at < {}", first)))) {
      return Fail(Code::kUsage,
                  Format("`{}` of `{}` may lack events for {}: {}", longest.name, plan.spec.name,
                         Counted(labels, "label"), cause),
                  Format("use labels from {} on, or lengthen that `retain` and run `podium run`",
                         FormatInstant(first)));
    }
    if (std::ranges::contains(measures, false,
                              [](auto& each) { return each.window.has_value(); })) {
      notes.push_back(
          Format("as when served, `{}` counts only recent events: {}", plan.spec.name, cause));
    }
  }
  if (const int64_t labels = PODIUM_TRY(CountWithoutVersion(work, requests))) {
    notes.push_back(
        Format("`{}` leaves out events for {}: {} has no earlier row of them, only ones that are "
               "dated after the label",
               plan.spec.name, Counted(labels, "label"), source));
  }
  return notes;
}

}  // namespace podium::features
