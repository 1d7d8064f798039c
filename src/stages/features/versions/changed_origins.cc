#include "stages/features/versions/changed_origins.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/versions/copies.h"
#include "stages/features/versions/log.h"

namespace podium::features {
namespace {

using sql::QuoteName;

/// The starts and ends of what is offered. Those of neighbours with equal values cancel out, so a
/// version that changes only other columns leaves the sums of `_sign` as they were.
std::string Edges(const std::string& offered, const std::string& compared, int sign) {
  const auto edges = [&](std::string_view column, int edge_sign) {
    // An event is earlier than any time at which it counts.
    return PODIUM_SQL(
        "SELECT {compared}, if(_from < _opens, {kAlways}, _from) AS _known, _until, {column} AS "
        "_edge, {edge_sign} AS _sign FROM "
        "{offered}",
        compared, kAlways, column, edge_sign, offered);
  };
  return Format("{} UNION ALL {}", edges("_opens", sign), edges("_closes", -sign));
}

}  // namespace

Result<std::string> TouchedKeys(Workspace& work, const Interim& interim, const Origin& origin) {
  std::vector<std::string> lists;
  const auto add = [&](Micros since, const std::string& rows) {
    lists.push_back(Format("SELECT {} AS _key, {} AS _since FROM {}", QuoteName(origin.key[0].name),
                           since, rows));
  };
  for (const lake::TableName& table : origin.Tables()) {
    if (const lake::Changes* changes = interim.FeedOf(table)) add(kAlways, changes->touched);
  }
  const bool clock_moved = interim.earlier < interim.later;
  if (origin.shows != Origin::Shows::kVersions) {
    if (origin.HasHistory() && clock_moved) {
      add(kNever, Format("{0} WHERE epoch_us(effective_from) BETWEEN {1} AND {2} "
                         "OR epoch_us(effective_to) BETWEEN {1} AND {2}",
                         PODIUM_TRY(work.Scan(origin.table)), interim.earlier + 1, interim.later));
    }
    return Join(lists, " UNION ALL ");
  }
  const std::string log = PODIUM_TRY(LoggedRows(work, *origin.spec));
  if (clock_moved) {
    add(kNever,
        Format("{} WHERE {}", log,
               PODIUM_TRY(IsDatedBetween(work, *origin.spec, interim.earlier, interim.later))));
  }
  for (const Origin& next : origin.origins) {
    const std::string keys = PODIUM_TRY(TouchedKeys(work, interim, next));
    if (keys.empty()) continue;
    add(kAlways,
        Format("{} WHERE {}", log,
               IsAmong(QuoteName(next.by[0]), PODIUM_SQL("SELECT _key FROM ({keys})", keys))));
  }
  return Join(lists, " UNION ALL ");
}

Result<Workspace::Kept> ChangedLookups(Workspace& work, const Interim& interim,
                                       const Origin& origin) {
  const std::string keys = PODIUM_TRY(TouchedKeys(work, interim, origin));
  if (keys.empty()) return Workspace::Kept();
  const Workspace::Kept touched = PODIUM_TRY(work.Keep("touched_keys", keys));
  if (touched.rows == 0) return Workspace::Kept();

  const std::string is_wanted =
      IsAmong(QuoteName(origin.key[0].name), "SELECT _key FROM " + touched.name);
  const auto keep_offered = [&](Workspace& inputs) -> Result<std::string> {
    return PODIUM_TRY(
               work.Keep("offered", "FROM " + PODIUM_TRY(OfferedBy(inputs, origin, is_wanted))))
        .name;
  };
  Workspace then(work.context, work.plan, &interim.done);
  const std::string before = PODIUM_TRY(keep_offered(then));
  const std::string after = PODIUM_TRY(keep_offered(work));

  std::string compared = "_key0";
  for (size_t i = 1; i < origin.key.size(); ++i) compared += Format(", _key{}", i);
  for (size_t i = 0; i < origin.copies.size(); ++i) compared += Format(", _value{}", i);
  const std::string edited = Format(
      "SELECT _key0, _edge, {0} AS _since FROM ({1} UNION ALL {2}) GROUP BY {3}, _known, _until, "
      "_edge HAVING sum(_sign) <> 0",
      kAlways, Edges(after, compared, 1), Edges(before, compared, -1), compared);
  // Whatever stops applying gives way to something else.
  const std::string passed =
      Format("SELECT _key0, _opens, {} FROM {} WHERE _until BETWEEN {} AND {}", kNever, after,
             interim.earlier, interim.later - 1);
  return work.Keep(
      "changed_keys",
      PODIUM_SQL("SELECT _key0 AS _key, min(_edge) AS _earliest, min(_since) AS _since "
                 "FROM ({edited} UNION ALL {passed}) GROUP BY _key0",
                 edited, passed));
}

}  // namespace podium::features
