#include "stages/features/changed_events.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/events.h"
#include "stages/features/links.h"
#include "stages/features/versions/log.h"

namespace podium::features {
namespace {

using sql::QuoteNames;

/// The events that were added or removed, with `_time`, `_from`, `_until`, `_is_kept` and
/// `_copies`. No relation if there can be none.
Result<Relation> EditedEvents(Workspace& work, const InputChanges& since,
                              const std::vector<std::string>& columns) {
  const project::SilverSpec& source = work.plan.source;
  const lake::Changes* rows = since.FeedOf(source.table.name);
  if (!source.ReplacesRows()) {
    if (rows == nullptr) return Relation();
    // A login rewrites old rows, but changes nothing before its own time. Such a row is removed and
    // added with the same stored columns, so it cancels out.
    return AsEvents(work, NetRows(rows->gross_added, rows->gross_removed, QuoteNames(columns)));
  }
  // Compares the versions of the keys that have changed with those that they had at the last run.
  const std::string key = QuoteNames(identity::StoredKey(source));
  std::vector<std::string> keys;
  if (const lake::Changes* log = since.FeedOf(LogOf(source))) {
    keys.push_back(
        PODIUM_SQL("SELECT hash({key}) FROM {touched}", QuoteNames(source.key), log->touched));
  }
  if (rows != nullptr && source.table.retain) {
    keys.push_back(PODIUM_SQL("SELECT hash({key}) FROM {touched}", key, rows->touched));
  }
  if (keys.empty()) return Relation();
  const std::string is_touched = IsAmong(Format("hash({})", key), Join(keys, " UNION ALL "));
  Workspace then(work.context, work.plan, &since.done);
  const Relation net = NetRows(PODIUM_TRY(EventVersions(work, columns, is_touched)),
                               PODIUM_TRY(EventVersions(then, columns, is_touched)),
                               QuoteNames(columns) + ", _time, _from, _until, _is_kept");
  return work.Keep("edited", net);
}

/// At least the events whose `_from` or `_until` the clock has passed over.
Result<Relation> PassedEvents(Workspace& work, const InputChanges& since,
                              const std::vector<std::string>& columns) {
  const project::SilverSpec& source = work.plan.source;
  if (!source.ReplacesRows()) return EventsBetween(work, since.earlier, since.later);
  return EventVersions(work, columns,
                       PODIUM_TRY(IsDatedBetween(work, source, since.earlier, since.later)));
}

}  // namespace

Relation NetRows(const Relation& added, const Relation& removed, const std::string& columns) {
  const std::string gains =
      PODIUM_SQL("SELECT {columns}, 1 AS _copies FROM {added}", columns, added);
  if (removed.empty()) return Relation::Query(gains);
  return PODIUM_RELATION(R"(
      SELECT {columns}, sum(_copies) AS _copies
      FROM ({gains} UNION ALL SELECT {columns}, -1 FROM {removed}) AS moved
      GROUP BY {columns} HAVING sum(moved._copies) <> 0)",
                         columns, gains, removed);
}

Result<Relation> ChangedEvents(Workspace& work, const InputChanges& since) {
  const Plan& plan = work.plan;
  // Keys order the links of one instant.
  const std::vector<std::string> columns =
      silver::Distinct({StoredColumns(plan),
                        plan.follows_identity ? LoginColumns(plan) : std::vector<std::string>(),
                        {plan.source.time}});
  const std::string outputs = QuoteNames(columns) + ", _time, _from, _until";
  std::vector<std::string> lists;
  if (const Relation edited = PODIUM_TRY(EditedEvents(work, since, columns)); !edited.empty()) {
    lists.push_back(PODIUM_SQL(R"(
        SELECT {outputs}, _copies::BIGINT AS _copies, _from AS _since,
               _is_kept AND _copies > 0 AND _from < {earlier} AS _is_new
        FROM {edited})",
                               outputs, since.earlier, edited));
  }
  if (since.earlier < since.later) {
    const Relation passed = PODIUM_TRY(PassedEvents(work, since, columns));
    const auto add = [&](std::string_view time, int copies) {
      lists.push_back(PODIUM_SQL(R"(
          SELECT {outputs}, ({copies})::BIGINT AS _copies, {kNever} AS _since,
                 _is_kept AND {copies} > 0 AS _is_new
          FROM {passed} WHERE {time} >= {earlier} AND {time} < {later})",
                                 outputs, copies, kNever, passed, time, since.earlier,
                                 since.later));
    };
    add("_from", 1);
    if (plan.source.ReplacesRows()) add("_until", -1);
  }
  if (lists.empty()) return Relation();
  return work.Keep("altered", UnionAll(lists));
}

}  // namespace podium::features
