#include "stages/features/versions/changed_origins.h"

#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/versions/copies.h"
#include "stages/features/versions/log.h"

namespace podium::features {
namespace {

using sql::QuoteName;

/// The starts and ends of `spans`. Those of neighbours with equal values cancel out, so a version
/// that changes only other columns leaves the sums of `_sign` as they were.
std::string Edges(const Relation& spans, const std::string& compared, int sign) {
  // An event is earlier than any time at which it counts.
  const std::string outputs = PODIUM_SQL(
      "{compared}, if(_from < _opens, {kAlways}, _from) AS _known, _until", compared, kAlways);
  return PODIUM_SQL(R"(
      SELECT {outputs}, _opens AS _edge, {sign} AS _sign FROM {spans}
      UNION ALL SELECT {outputs}, _closes AS _edge, -({sign}) AS _sign FROM {spans})",
                    outputs, sign, spans);
}

}  // namespace

Result<Relation> TouchedKeys(Workspace& work, const InputChanges& since, const Origin& origin) {
  const std::string key = QuoteName(origin.key[0].name);
  std::vector<std::string> lists;
  const auto add = [&](Micros time, const Relation& rows) {
    lists.push_back(
        PODIUM_SQL("SELECT {key} AS _key, {time} AS _since FROM {rows}", key, time, rows));
  };
  for (const lake::TableName& table : origin.Tables()) {
    if (const lake::Changes* changes = since.FeedOf(table)) add(kAlways, changes->touched);
  }
  const bool clock_moved = since.earlier < since.later;
  if (origin.shows != Origin::Shows::kVersions) {
    if (origin.HasHistory() && clock_moved) {
      const Micros first = since.earlier + 1;
      const std::string is_passed = PODIUM_SQL(R"(
          epoch_us(effective_from) BETWEEN {first} AND {later}
          OR epoch_us(effective_to) BETWEEN {first} AND {later})",
                                               first, since.later);
      add(kNever, Where(PODIUM_TRY(work.Scan(origin.table)), is_passed));
    }
    return UnionAll(lists);
  }
  const Relation log = PODIUM_TRY(LoggedRows(work, *origin.spec));
  if (clock_moved) {
    add(kNever,
        Where(log, PODIUM_TRY(IsDatedBetween(work, *origin.spec, since.earlier, since.later))));
  }
  for (const Origin& next : origin.origins) {
    const Relation keys = PODIUM_TRY(TouchedKeys(work, since, next));
    if (!keys.empty()) add(kAlways, Where(log, IsIn(QuoteName(next.by[0]), "_key", keys)));
  }
  return UnionAll(lists);
}

Result<Relation> ChangedLookups(Workspace& work, const InputChanges& since, const Origin& origin) {
  Relation keys = PODIUM_TRY(TouchedKeys(work, since, origin));
  if (!keys.empty()) keys = PODIUM_TRY(work.Keep("touched_keys", keys));
  if (work.Count(keys) == 0) return Relation();

  const std::string is_wanted = IsIn(QuoteName(origin.key[0].name), "_key", keys);
  Workspace then(work.context, work.plan, &since.done);
  const Relation before =
      PODIUM_TRY(work.Keep("spans", PODIUM_TRY(SpansOf(then, origin, is_wanted))));
  const Relation after =
      PODIUM_TRY(work.Keep("spans", PODIUM_TRY(SpansOf(work, origin, is_wanted))));
  const std::string compared = origin.KeyColumns() + ", " + origin.ValueColumns();
  const Relation edges = UnionAll({Edges(after, compared, 1), Edges(before, compared, -1)});
  // A span that the clock has ended gives way to something else.
  const std::string changed =
      PODIUM_SQL(R"(
      SELECT _key0 AS _key, min(_edge) AS _earliest, min(_since) AS _since
      FROM (SELECT _key0, _edge, {kAlways} AS _since FROM {edges}
            GROUP BY {compared}, _known, _until, _edge HAVING sum(_sign) <> 0
            UNION ALL
            SELECT _key0, _opens, {kNever} FROM {after} WHERE _until >= {earlier} AND _until < {later})
      GROUP BY _key0)",
                 kAlways, edges, compared, kNever, after, since.earlier, since.later);
  return work.Keep("changed_keys", changed);
}

}  // namespace podium::features
