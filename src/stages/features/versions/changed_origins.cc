#include "stages/features/versions/changed_origins.h"

#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/versions/copies.h"
#include "stages/features/versions/log.h"
#include "tables/lake/read/pruning.h"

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

/// The rows of a history that open or close from `first` to `last`. No relation if there can be
/// none.
Result<Relation> TurnedBetween(const Workspace& work, const Origin& origin, Micros first,
                               Micros last) {
  const lake::TablePtr table = PODIUM_TRY(work.context.lake.Get(origin.table));
  const auto filter =
      iceberg::Filter::AnyOf({lake::Between(table->schema(), "effective_from", first, last),
                              lake::Between(table->schema(), "effective_to", first, last)});
  Relation rows = PODIUM_TRY(work.ScanMatching(*table, filter));
  if (rows.empty()) return rows;
  return Where(rows, PODIUM_SQL(R"(
      epoch_us(effective_from) BETWEEN {first} AND {last}
      OR epoch_us(effective_to) BETWEEN {first} AND {last})",
                                first, last));
}

}  // namespace

Result<Relation> TouchedKeys(Workspace& work, const InputChanges& since, const Origin& origin) {
  const std::string key = QuoteName(origin.key[0].name);
  std::vector<std::string> lists;
  const auto add = [&](Micros time, const Relation& rows) {
    if (rows.empty()) return;
    lists.push_back(
        PODIUM_SQL("SELECT {key} AS _key, {time} AS _since FROM {rows}", key, time, rows));
  };
  for (const lake::TableName& table : origin.Tables()) {
    if (const lake::Changes* changes = since.FeedOf(table)) add(kAlways, changes->touched);
  }
  const bool clock_moved = since.earlier < since.later;
  if (origin.shows != Origin::Shows::kVersions) {
    if (origin.HasHistory() && clock_moved) {
      add(kNever, PODIUM_TRY(TurnedBetween(work, origin, since.earlier + 1, since.later)));
    }
    return UnionAll(lists);
  }
  if (clock_moved) {
    add(kNever, PODIUM_TRY(LoggedBetween(work, *origin.spec, since.earlier, since.later)));
  }
  for (const Origin& next : origin.origins) {
    const Relation keys = PODIUM_TRY(TouchedKeys(work, since, next));
    if (keys.empty()) continue;
    const Among copying{next.by[0], keys, "_key"};
    add(kAlways, PODIUM_TRY(LoggedRows(work, *origin.spec, copying)));
  }
  return UnionAll(lists);
}

Result<Relation> ChangedLookups(Workspace& work, const InputChanges& since, const Origin& origin) {
  Relation keys = PODIUM_TRY(TouchedKeys(work, since, origin));
  if (!keys.empty()) keys = PODIUM_TRY(work.Keep("touched_keys", keys));
  if (work.Count(keys) == 0) return Relation();

  const Among wanted{origin.key[0].name, keys, "_key"};
  Workspace then = work.AsOf(since.done);
  const Relation before = PODIUM_TRY(work.Keep("spans", PODIUM_TRY(SpansOf(then, origin, wanted))));
  const Relation after = PODIUM_TRY(work.Keep("spans", PODIUM_TRY(SpansOf(work, origin, wanted))));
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
