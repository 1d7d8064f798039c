#include "stages/features/training/shortfalls.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/links.h"
#include "stages/features/versions/copies.h"
#include "stages/features/versions/log.h"
#include "stages/silver/workspace.h"
#include "tables/lake/row_properties.h"

namespace podium::features {
namespace {

using sql::QuoteName;

/// Those whose entity has an event that had happened, but whose earliest version is dated later.
Result<int64_t> CountWithoutVersion(Workspace& work, const std::string& requests) {
  const Plan& plan = work.plan;
  if (plan.IsOfHistory()) return 0;
  const std::vector<std::string> columns =
      plan.IsOfPeople() ? SightingColumns(plan) : BeforeCopying({plan.entity.name}, plan.origins);
  std::string events = PODIUM_TRY(TimesWithoutVersion(work, columns));
  if (events.empty()) return 0;
  std::string owned;
  if (plan.IsOfPeople()) {
    owned = Format(
        "SELECT coalesce({0}::VARCHAR, links.user_id::VARCHAR, {1} || event.{2}) AS _entity, "
        "_from, "
        "_until FROM {3} AS event LEFT JOIN (SELECT DISTINCT anonymous_id, user_id FROM {4}) AS "
        "links ON {0} IS NULL AND event.{2} = links.anonymous_id",
        silver::kSentUser, sql::QuoteText(plan.DevicePrefix()),
        QuoteName(plan.source.identity->anonymous), events, PODIUM_TRY(EverLinked(work)));
  } else {
    if (plan.FindOriginOfEntity() != nullptr) {
      events = PODIUM_TRY(WithCopies(work, events, Rows::kMany));
    }
    owned = PODIUM_SQL("SELECT {name}::VARCHAR AS _entity, _from, _until FROM {events}",
                       QuoteName(plan.entity.name), events);
  }
  return work.context.engine().Integer(PODIUM_SQL(
      "SELECT count(*) FROM ({requests}) AS label SEMI JOIN ({owned}) AS event ON label._entity = "
      "event._entity AND _from < _at AND _at <= _until",
      requests, owned));
}

/// Those for which a value reaches further back than silver's `retain` has left events.
Result<int64_t> CountPastRetain(Workspace& work, const std::string& requests) {
  const lake::TablePtr source = PODIUM_TRY(work.context.lake.Get(work.plan.spec.from));
  const std::optional<Micros> cutoff =
      ParseIsoInstant(lake::ValueOf(source->metadata().properties, lake::kRetainedFromProperty));
  if (!cutoff) return 0;
  Micros reach = 0;
  for (const Measure& measure : work.plan.program.measures) {
    reach = std::max(reach, measure.window ? measure.window->length : kNever);
  }
  // Served values reach no further than `retain` either.
  reach = std::min(reach, work.plan.source.table.retain.value_or(0));
  return work.context.engine().Integer(
      Format("SELECT count(*) FROM ({}) WHERE _at < {}", requests, *cutoff + reach));
}

}  // namespace

Result<std::vector<std::string>> DescribeShortfalls(Workspace& work, const std::string& requests) {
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
