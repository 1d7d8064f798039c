#include "stages/features/changed_events.h"

#include <ranges>
#include <span>

#include "base/text.h"
#include "io/sql/row_digest.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/events.h"
#include "stages/features/links.h"
#include "stages/features/versions/log.h"

namespace podium::features {
namespace {

using sql::QuoteNames;

/// So many go when the source is rebuilt, and most of them then come again.
constexpr int64_t kManyRemovedRows = 100'000;

/// The events that were added or removed, with `_time`, `_from`, `_until`, `_is_kept` and
/// `_copies`. No relation if there can be none.
Result<Relation> EditedEvents(Workspace& work, const InputChanges& since,
                              const std::vector<std::string>& columns) {
  const project::SilverSpec& source = work.plan.source;
  const lake::Changes* rows = since.FeedOf(source.table.name);
  if (!source.ReplacesRows()) {
    if (rows == nullptr) return Relation();
    Relation added = rows->gross_added;
    Relation removed = rows->gross_removed;
    if (rows->gross_removed_rows > kManyRemovedRows &&
        work.executor().capabilities().runs_duckdb_sql) {
      const Relation uneven =
          PODIUM_TRY(work.Keep("uneven", sql::UnevenDigests(added, removed, columns)));
      added = sql::WithDigestIn(added, columns, uneven);
      removed = sql::WithDigestIn(removed, columns, uneven);
    }
    // A login rewrites old rows, but changes nothing before its own time. Such a row is removed and
    // added with the same stored columns, so it cancels out.
    return AsEvents(work, NetRows(added, removed, QuoteNames(columns)));
  }
  // Compares the versions of the keys that have changed with those that they had at the last run.
  const std::string key = QuoteNames(source.key);
  std::vector<std::string> lists;
  if (const lake::Changes* log = since.FeedOf(LogOf(source))) {
    lists.push_back(PODIUM_SQL("SELECT {key} FROM {touched}", key, log->touched));
  }
  if (rows != nullptr && source.table.retain) {
    const std::string as_sent = JoinEach(source.key, ", ", [&](const std::string& name) {
      return sql::QuoteName(identity::SentColumn(source, name)) + " AS " + sql::QuoteName(name);
    });
    lists.push_back(PODIUM_SQL("SELECT {as_sent} FROM {touched}", as_sent, rows->touched));
  }
  if (lists.empty()) return Relation();
  const Relation keys = PODIUM_TRY(work.Keep("touched_keys", UnionAll(lists)));
  Workspace then = work.AsOf(since.done);
  const Relation net = NetRows(PODIUM_TRY(EventVersions(work, columns, keys)),
                               PODIUM_TRY(EventVersions(then, columns, keys)),
                               QuoteNames(columns) + ", _time, _from, _until, _is_kept");
  return work.Keep("edited", net);
}

/// At least the events whose `_from` or `_until` the clock has passed over; in a source that
/// replaces no rows, those that it had at the last run. No relation if there can be none.
Result<Relation> PassedEvents(Workspace& work, const InputChanges& since,
                              const std::vector<std::string>& columns) {
  const project::SilverSpec& source = work.plan.source;
  if (!source.ReplacesRows()) {
    // The others are among the edited ones, and the old files seldom reach past the old clock.
    Workspace then = work.AsOf(since.done);
    return EventsBetween(then, since.earlier, since.later);
  }
  Relation dated = PODIUM_TRY(LoggedBetween(work, source, since.earlier, since.later));
  if (dated.empty()) return dated;
  return EventVersions(work, columns, dated);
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

Result<Relation> ChangedEvents(Workspace& work, const InputChanges& since, bool with_copies) {
  const Plan& plan = work.plan;
  std::vector<std::string> copied;
  for (const Origin& origin : with_copies ? std::span(plan.origins) : std::span<const Origin>()) {
    copied.append_range(origin.copies | std::views::transform(&Origin::Copy::as));
  }
  // Keys order the links of one instant.
  const std::vector<std::string> columns =
      silver::Distinct({StoredColumns(plan),
                        copied,
                        plan.follows_identity ? LoginColumns(plan) : std::vector<std::string>(),
                        {plan.source.time}});
  const std::string outputs = QuoteNames(columns) + ", _time, _from, _until";
  std::vector<std::string> lists;
  if (const Relation edited = PODIUM_TRY(EditedEvents(work, since, columns)); !edited.empty()) {
    // Later versions are among the passed ones.
    const Micros new_until = plan.source.ReplacesRows() ? since.earlier : since.later;
    lists.push_back(PODIUM_SQL(R"(
        SELECT {outputs}, _copies::BIGINT AS _copies, _from AS _since,
               _is_kept AND _copies > 0 AND _from < {new_until} AS _is_new
        FROM {edited})",
                               outputs, new_until, edited));
  }
  const Relation passed =
      since.earlier < since.later ? PODIUM_TRY(PassedEvents(work, since, columns)) : Relation();
  if (!passed.empty()) {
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
  const Relation altered = PODIUM_TRY(work.Keep("altered", UnionAll(lists)));
  return work.Count(altered) > 0 ? altered : Relation();
}

}  // namespace podium::features
