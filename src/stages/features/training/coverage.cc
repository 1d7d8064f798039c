#include "stages/features/training/coverage.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/links.h"
#include "stages/features/retained.h"
#include "stages/features/versions/copies.h"
#include "stages/features/versions/log.h"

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

/// The first time at which no window holds an event from before `cutoff`.
Micros WindowsPass(const Program& program, Micros cutoff) {
  Micros first = cutoff;
  for (const Measure& measure : program.measures) {
    if (measure.window) first = std::max(first, measure.window->LeavesAt(cutoff - 1));
  }
  return first;
}

/// An error, or with `allow_unversioned` a note, if a label is before `first`, and so needs `what`
/// that `table` has dropped before `cutoff`.
Result<void> RefuseBefore(const Workspace& work, const Relation& requests, Micros first,
                          std::string_view what, const lake::TableName& table, Micros cutoff,
                          std::vector<std::string>& notes) {
  const int64_t labels = PODIUM_TRY(work.CountWhere(requests, Format("_at < {}", first)));
  if (labels == 0) return {};
  std::string lack = Format(
      "`{}` may lack {} for {}: the `retain` of {} has dropped those before {}",
      work.plan.spec.name, what, Counted(labels, "label"), table.ToString(), FormatInstant(cutoff));
  if (!work.plan.spec.allow_unversioned) {
    return Fail(Code::kUsage, lack,
                Format("use labels from {} on, lengthen that `retain`, or accept values from the "
                       "remaining rows with --allow-unversioned",
                       FormatInstant(first)));
  }
  notes.push_back(std::move(lack));
  return {};
}

}  // namespace

Micros FirstCoveredTime(const Plan& plan, const Measure& measure, Micros cutoff) {
  return measure.window ? measure.window->LeavesAt(cutoff - 1)
                        : cutoff + plan.source.table.retain.value_or(0);
}

Result<std::vector<std::string>> CheckCoverage(Workspace& work, const Relation& requests) {
  const Plan& plan = work.plan;
  const std::string source = plan.spec.from.ToString();
  std::vector<std::string> notes;
  if (const auto cutoff = PODIUM_TRY(RowsKeptFrom(work.context, plan.spec.from))) {
    Micros first = *cutoff;
    for (const Measure& measure : plan.program.measures) {
      first = std::max(first, FirstCoveredTime(plan, measure, *cutoff));
    }
    if (std::ranges::any_of(plan.program.measures, [](const auto& each) { return !each.window; })) {
      notes.push_back(
          Format("`{}` counts only recent events, as it does when served: the `retain` of {} has "
                 "dropped older ones",
                 plan.spec.name, source));
    }
    PODIUM_TRY(RefuseBefore(work, requests, first, "events", plan.spec.from, *cutoff, notes));
  }
  for (const Origin* origin : plan.AllOrigins()) {
    const std::optional<Micros> cutoff = PODIUM_TRY(VersionsKeptFrom(work.context, *origin));
    if (!cutoff) continue;
    const Micros first = origin->by.empty() ? *cutoff : WindowsPass(plan.program, *cutoff);
    PODIUM_TRY(RefuseBefore(work, requests, first, "versions", origin->table, *cutoff, notes));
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
