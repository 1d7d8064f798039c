#include "stages/features/training/shortfalls.h"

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
    entity = identity::PersonSql(user, device, plan.DevicePrefix());
  } else if (plan.FindOriginOfEntity() != nullptr) {
    events = PODIUM_TRY(WithCopies(work, events, Rows::kMany));
  }
  return work.context.engine().Integer(PODIUM_SQL(R"(
      SELECT count(*) FROM {requests} AS label
      SEMI JOIN (SELECT {entity} AS _entity, _from, _until FROM {events}) AS event
        ON label._entity = event._entity AND _from < _at AND _at <= _until)",
                                                  requests, entity, events));
}

/// Those for which a value reaches further back than silver's `retain` has left events.
Result<int64_t> CountPastRetain(Workspace& work, const Relation& requests) {
  const lake::TablePtr source = PODIUM_TRY(work.context.lake.Get(work.plan.spec.from));
  const std::optional<Micros> cutoff = step::RetainedFrom(*source);
  if (!cutoff) return 0;
  Micros reach = 0;
  for (const Measure& measure : work.plan.program.measures) {
    reach = std::max(reach, measure.window ? measure.window->length : kNever);
  }
  // Served values reach no further than `retain` either.
  reach = std::min(reach, work.plan.source.table.retain.value_or(0));
  return work.CountWhere(requests, Format("_at < {}", *cutoff + reach));
}

}  // namespace

Result<std::vector<std::string>> DescribeShortfalls(Workspace& work, const Relation& requests) {
  const std::string& group = work.plan.spec.name;
  const std::string source = work.plan.spec.from.ToString();
  std::vector<std::string> notes;
  if (const int64_t labels = PODIUM_TRY(CountWithoutVersion(work, requests)); labels > 0) {
    notes.push_back(
        Format("`{}` leaves out events for {}: {} has no earlier row of them, only ones that are "
               "dated after the label",
               group, Counted(labels, "label"), source));
  }
  if (const int64_t labels = PODIUM_TRY(CountPastRetain(work, requests)); labels > 0) {
    notes.push_back(
        Format("`{}` may lack events for {}: the `retain` of {} has dropped rows that "
               "their values reach back to",
               group, Counted(labels, "label"), source));
  }
  return notes;
}

}  // namespace podium::features
