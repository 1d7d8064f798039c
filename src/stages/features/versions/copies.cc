#include "stages/features/versions/copies.h"

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/features/versions/log.h"
#include "stages/silver/enrich.h"

namespace podium::features {
namespace {

using sql::QuoteName;
using Gives = ReplayFunction::Gives;

std::vector<std::string> Numbered(std::string_view stem, size_t count) {
  std::vector<std::string> names;
  names.reserve(count);
  while (names.size() < count) names.push_back(Format("{}{}", stem, names.size()));
  return names;
}

std::string KeyColumns(const Origin& origin) {
  return Join(Numbered("_key", origin.key.size()), ", ");
}

/// `time` is over `row_`. Only strips can be `is_deep`.
std::string JoinCopies(const std::string& rows, const std::string& time, const Origin& origin,
                       const std::string& offered, bool is_deep) {
  const auto finds = [&](std::string_view alias) {
    std::string condition = Format("{} >= {}._opens", time, alias);
    for (size_t i = 0; i < origin.by.size(); ++i) {
      condition += Format(" AND row_.{} = {}._key{}", QuoteName(origin.by[i]), alias, i);
    }
    return condition;
  };
  std::string joins =
      Format("LEFT JOIN {} AS span ON {} AND {} < span._closes", offered, finds("span"), time);
  if (is_deep) {
    joins = Format(
        "ASOF LEFT JOIN (SELECT DISTINCT {}, _opens FROM {}) AS strip ON {} {} AND span._opens = "
        "strip._opens",
        KeyColumns(origin), offered, finds("strip"), joins);
  }
  std::string outputs =
      "row_.* REPLACE (greatest(row_._from, span._from) AS _from, least(row_._until, span._until) "
      "AS _until)";
  for (size_t i = 0; i < origin.copies.size(); ++i) {
    outputs += Format(", span._value{} AS {}", i, QuoteName(origin.copies[i].as));
  }
  return PODIUM_SQL("(FROM (SELECT {outputs} FROM {rows} AS row_ {joins}) WHERE _from < _until)",
                    outputs, rows, joins);
}

Result<std::string> PresentRows(const Workspace& work, const Origin& origin,
                                const std::string& is_wanted) {
  std::string rows = PODIUM_TRY(work.Scan(origin.table));
  if (!is_wanted.empty()) rows = PODIUM_SQL("(FROM {rows} WHERE {is_wanted})", rows, is_wanted);
  const project::EnrichSpec copying{.columns = origin.copies};
  const std::string spans = silver::SpansOf({copying, origin.key, origin.HasHistory()}, rows);
  const std::vector<std::string> values = Numbered("_value", origin.copies.size());
  const auto offered = [&](const std::string& outputs, Micros from, Micros until) {
    return Format(
        "SELECT {}, {} AS _is_listed, _opens, _closes, {} AS _from, {} AS _until FROM (SELECT * "
        "EXCLUDE (_from, _until), _from AS _opens, _until AS _closes FROM ({}))",
        KeyColumns(origin), outputs, from, until, spans);
  };
  const std::string listed = Join(values, ", ") + ", true";
  if (origin.shows == Origin::Shows::kToday)
    return Format("({})", offered(listed, kAlways, kNever));

  std::string hidden;
  for (const std::string& value : values) hidden += PODIUM_SQL("NULL AS {value}, ", value);
  const Micros before_now = work.context.now - 1;
  return Format("({} UNION ALL {})", offered(listed, before_now, kNever),
                offered(hidden + "false", kAlways, before_now));
}

Result<std::string> Offered(Workspace& work, const Origin& origin, const std::string& is_wanted,
                            Gives gives) {
  if (origin.shows != Origin::Shows::kVersions) return PresentRows(work, origin, is_wanted);
  std::vector<std::string> columns;
  std::string values;
  for (const Origin::Copy& copy : origin.copies) {
    values += PODIUM_SQL(", {column} AS _value{size}", QuoteName(copy.column), columns.size());
    columns.push_back(copy.column);
  }
  const std::string& time = origin.spec->time;
  if (!time.empty()) columns.push_back(time);
  std::string rows = PODIUM_TRY(
      LookupVersions(work, *origin.spec, BeforeCopying(columns, origin.origins), is_wanted, gives));
  for (const Origin& next : origin.origins) {
    rows = PODIUM_TRY(work.Keep("offered", PODIUM_SQL("FROM {rows}", rows))).name;
    const std::string is_used = IsAmong(QuoteName(next.key[0].name),
                                        Format("SELECT {} FROM {}", QuoteName(next.by[0]), rows));
    // A first version can show before its own time, which strips leave out.
    rows = JoinCopies(rows, next.HasHistory() ? Format("epoch_us(row_.{})", QuoteName(time)) : "0",
                      next, PODIUM_TRY(Offered(work, next, is_used, Gives::kLookups)), false);
  }
  return Format("(SELECT {}{}, _is_listed, _opens, _closes, _from, _until FROM {})",
                KeyColumns(origin), values, rows);
}

Result<bool> IsDeep(const Workspace& work, const Origin& origin, const std::string& offered) {
  // Spark has no ASOF join.
  if (!origin.HasHistory() || work.context.engine().cluster() != nullptr) return false;
  return PODIUM_TRY(work.context.engine().Integer(
             Format("SELECT max(spans) FROM (SELECT count(*) AS spans FROM {} GROUP BY {})",
                    offered, KeyColumns(origin)))) > kMostVersionsToTry;
}

}  // namespace

Result<std::string> OfferedBy(Workspace& work, const Origin& origin, const std::string& is_wanted) {
  return Offered(work, origin, is_wanted, Gives::kStrips);
}

Result<std::string> WithCopies(Workspace& work, std::string events, Rows how_many) {
  const std::string given = events;
  for (const Origin& origin : work.plan.origins) {
    const std::string is_wanted =
        how_many == Rows::kMany
            ? ""
            : IsAmong(QuoteName(origin.key[0].name),
                      Format("SELECT {} FROM {}", QuoteName(origin.by[0]), given));
    const std::string offered =
        PODIUM_TRY(work.Keep("offered", "FROM " + PODIUM_TRY(OfferedBy(work, origin, is_wanted))))
            .name;
    events = JoinCopies(events, "row_._time", origin, offered,
                        PODIUM_TRY(IsDeep(work, origin, offered)));
  }
  return events;
}

}  // namespace podium::features
