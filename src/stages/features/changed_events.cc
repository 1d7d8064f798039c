#include "stages/features/changed_events.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/events.h"
#include "stages/features/links.h"
#include "stages/features/versions/log.h"
#include "stages/silver/workspace.h"

namespace podium::features {
namespace {

using sql::QuoteNames;

/// Relations of events with `_time`, `_from`, `_until` and `_is_kept`. Either may be empty.
struct Candidates {
  std::string edited;  ///< Also has `_copies`.
  std::string passed;  ///< Has at least those whose `_from` or `_until` the clock has passed over.
};

/// A login rewrites old rows, but changes nothing before its own time. Such a row comes and goes
/// with the same stored columns, so it cancels out.
Result<Candidates> OfLastingRows(Workspace& work, const Interim& interim,
                                 const std::vector<std::string>& columns) {
  const project::SilverSpec& source = work.plan.source;
  Candidates found;
  if (const lake::Changes* changes = interim.FeedOf(source.table.name)) {
    const std::string net = NetRows(changes->came, changes->went, QuoteNames(columns));
    found.edited = Lasting(work, Format("({})", net), silver::Distinct({columns, {"_copies"}}));
  }
  if (interim.earlier < interim.later) {
    // The engine skips the row groups that lie outside these times.
    found.passed =
        Lasting(work,
                Format("(FROM {0} WHERE {1} >= {2} AND {1} < {3})",
                       PODIUM_TRY(work.Scan(source.table.name)), sql::QuoteName(source.time),
                       sql::InstantLiteral(interim.earlier), sql::InstantLiteral(interim.later)),
                columns);
  }
  return found;
}

/// Compares the versions of the keys that have changed with those that they had at the last run.
Result<Candidates> OfVersions(Workspace& work, const Interim& interim,
                              const std::vector<std::string>& columns) {
  const project::SilverSpec& source = work.plan.source;
  const std::string key = Format("hash({})", QuoteNames(silver::StoredKey(source)));
  std::vector<std::string> touched;
  if (const lake::Changes* changes = interim.FeedOf(LogOf(source))) {
    touched.push_back(
        PODIUM_SQL("SELECT hash({key}) FROM {touched}", QuoteNames(source.key), changes->touched));
  }
  if (const lake::Changes* changes = interim.FeedOf(source.table.name);
      changes != nullptr && source.table.retain) {
    touched.push_back(PODIUM_SQL("SELECT {key} FROM {touched}", key, changes->touched));
  }
  Candidates found;
  if (!touched.empty()) {
    const std::string is_touched = IsAmong(key, Join(touched, " UNION ALL "));
    Workspace then(work.context, work.plan, &interim.done);
    const std::string net = NetRows(PODIUM_TRY(EventVersions(work, columns, is_touched)),
                                    PODIUM_TRY(EventVersions(then, columns, is_touched)),
                                    QuoteNames(columns) + ", _time, _from, _until, _is_kept");
    found.edited = PODIUM_TRY(work.Keep("edited", net)).name;
  }
  if (interim.earlier < interim.later) {
    found.passed = PODIUM_TRY(EventVersions(
        work, columns, PODIUM_TRY(IsDatedBetween(work, source, interim.earlier, interim.later))));
  }
  return found;
}

}  // namespace

std::string NetRows(const std::string& added, const std::string& removed,
                    const std::string& columns) {
  std::string gains = PODIUM_SQL("SELECT {columns}, 1 AS _copies FROM {added}", columns, added);
  if (removed.empty()) return gains;
  return PODIUM_SQL(
      "SELECT {columns}, sum(_copies) AS _copies FROM ({gains} UNION ALL SELECT {columns}, -1 FROM "
      "{removed}) AS moved "
      "GROUP BY {columns} HAVING sum(moved._copies) <> 0",
      columns, gains, removed);
}

Result<std::string> ChangedEvents(Workspace& work, const Interim& interim) {
  const Plan& plan = work.plan;
  // Keys order the links of one instant.
  const std::vector<std::string> columns =
      silver::Distinct({StoredColumns(plan),
                        plan.follows_identity ? SightingColumns(plan) : std::vector<std::string>(),
                        {plan.source.time}});
  const auto [edited, passed] =
      PODIUM_TRY(plan.source.ReplacesRows() ? OfVersions(work, interim, columns)
                                            : OfLastingRows(work, interim, columns));
  const std::string outputs = QuoteNames(columns) + ", _time, _from, _until";
  std::vector<std::string> lists;
  if (!edited.empty()) {
    lists.push_back(PODIUM_SQL(
        "SELECT {outputs}, _copies::BIGINT AS _copies, _from AS _since, _is_kept AND _copies > 0 "
        "AND _from < {earlier} AS _is_new FROM {edited}",
        outputs, interim.earlier, edited));
  }
  const auto add_passed = [&](std::string_view time, int copies) {
    lists.push_back(
        PODIUM_SQL("SELECT {outputs}, ({copies})::BIGINT AS _copies, {kNever} AS _since, _is_kept "
                   "AND {copies} > 0 AS _is_new "
                   "FROM {passed} WHERE {time} >= {earlier} AND {time} < {later}",
                   outputs, copies, kNever, passed, time, interim.earlier, interim.later));
  };
  if (!passed.empty()) add_passed("_from", 1);
  if (!passed.empty() && plan.source.ReplacesRows()) add_passed("_until", -1);
  return Join(lists, " UNION ALL ");
}

}  // namespace podium::features
