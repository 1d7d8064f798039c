#include "stages/features/versions/log.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "stages/silver/history.h"
#include "stages/silver/workspace.h"
#include "tables/state/record_index.h"

namespace podium::features {
namespace {

using sql::QuoteName;
using sql::QuoteNames;
using Gives = ReplayFunction::Gives;

std::string Microseconds(const std::string& column) {
  return Format("epoch_us({})", QuoteName(column));
}

/// The timestamps and dates of `order_by`.
std::vector<std::string> OrderTimes(const silver::Plan& table) {
  std::vector<std::string> times;
  for (const std::string& name : table.order) {
    if (sql::FindColumn(table.fields, name)->type.IsTime()) times.push_back(Microseconds(name));
  }
  return times;
}

/// The time after which a row of `Ranked` applies: its date, less `lead`.
std::string Date(const silver::Plan& table, Micros lead) {
  if (const std::vector<std::string> times = OrderTimes(table); !times.empty()) {
    // Spark's `greatest` takes at least two.
    const std::string latest =
        times.size() == 1 ? times[0] : Format("greatest({})", Join(times, ", "));
    return Format("{} - {}", latest, lead);
  }
  if (table.spec.time.empty()) return kReceived;
  return Format("if(_rank = 1 AND _kind = 'version', {} - {}, {})", Microseconds(table.spec.time),
                lead, kReceived);
}

std::string KnownAfter(const Workspace& work, const std::string& date) {
  return Format("coalesce({}, {})", work.KnownAfter(date), kAlways);
}

/// The wanted keys' rows, sharded by key, with `_rank`, `_is_first` for the first version, and
/// `_is_kept` unless the table's `retain` has dropped the row.
Result<std::string> Ranked(Workspace& work, const silver::Plan& table,
                           const std::string& is_wanted) {
  const project::SilverSpec& spec = table.spec;
  const std::string key = QuoteNames(silver::StoredKey(spec));
  std::string rows = PODIUM_TRY(LoggedRows(work, spec));
  if (!is_wanted.empty()) {
    const std::string wanted =
        PODIUM_SQL("SELECT hash({key}) FROM {rows} WHERE {is_wanted}", key, rows, is_wanted);
    rows = Format("(FROM {} WHERE {})", rows, IsAmong(Format("hash({})", key), wanted));
  }
  std::string is_kept = "true";
  if (spec.table.retain) {
    // A history loses one version at a time, and any other table the whole key.
    const std::vector<std::string> names = silver::Distinct(
        {silver::StoredKey(spec),
         spec.history && !spec.time.empty() ? std::vector{spec.time} : std::vector<std::string>()});
    rows = Format(
        "(SELECT logged.*, shown._is_shown FROM {} AS logged LEFT JOIN (SELECT DISTINCT {}, true "
        "AS _is_shown FROM {}) AS shown ON {})",
        rows, QuoteNames(names), PODIUM_TRY(work.Scan(spec.table.name)),
        lake::SameValues(names, "logged", "shown"));
    is_kept = "_is_shown IS NOT NULL";
    if (!spec.history) {
      is_kept +=
          " OR last_value(_kind) OVER (in_order ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) "
          "= 'delete'";
    }
  }
  return Format(
      "(SELECT *, row_number() OVER in_order AS _rank, _kind = 'version' AND count(*) FILTER "
      "(_kind = 'version') OVER in_order = 1 AS _is_first, {} AS _is_kept FROM {} "
      "WINDOW in_order AS (PARTITION BY {} ORDER BY {}))",
      is_kept, PODIUM_TRY(work.Shard(rows, Format("hash({})", key))), key,
      QuoteNames(silver::Distinct({table.order, {"_batch_id", "_sequence"}})));
}

/// How the rows of `Ranked` become `LoggedRow`s.
struct Replaying {
  std::string known;
  std::string opens;
  Gives gives;
};

/// A query for each period of `ranked`, beside `columns` of its row and the key as `_key0`…
Result<std::string> Replayed(Workspace& work, const silver::Plan& table, std::string ranked,
                             const std::vector<std::string>& columns, const Replaying& how) {
  const std::vector<std::string> key = silver::StoredKey(table.spec);
  const std::string of_key = "PARTITION BY " + QuoteNames(key);
  std::string place = "_rank";
  std::string content = "_rank";
  if (table.spec.history) {
    ranked =
        Format("(SELECT *, {} AS effective_from FROM {})", silver::EffectiveFrom(table), ranked);
    place = Format("dense_rank() OVER ({} ORDER BY {})", of_key, silver::VersionPlace(table));
    content = Format("dense_rank() OVER ({} ORDER BY {})", of_key, silver::VersionContent(table));
  }
  const std::string versions = Format(
      "SELECT {}, count(*) OVER ({}) > 1 AS _has_others, {{rank: _rank, place: {}, content: "
      "if(_kind = 'version', {}, 0), opens: {}, known: {}}} AS _logged FROM {}",
      QuoteNames(silver::Distinct({key, columns, {"_rank"}})), of_key, place, content, how.opens,
      how.known, ranked);

  std::vector<std::string> renamed;
  std::string is_its_row = "_rank = _valid_rank";
  for (const std::string& name : key) {
    is_its_row += PODIUM_SQL(" AND {name} = _key{size}", QuoteName(name), renamed.size());
    renamed.push_back(PODIUM_SQL("{name} AS _key{size}", QuoteName(name), renamed.size()));
  }
  // The engine cannot spill `list`, and most keys need none.
  const std::string logs = PODIUM_SQL(
      "SELECT {renamed}, list(_logged) AS _log FROM versions WHERE _has_others GROUP BY ALL "
      "UNION ALL SELECT {renamed}, [_logged] FROM versions WHERE NOT _has_others",
      Join(renamed, ", "));
  const std::string replay =
      PODIUM_TRY(work.context.engine().Define(std::make_shared<ReplayFunction>(how.gives)));
  return Format(
      "WITH versions AS MATERIALIZED ({}) SELECT periods.*, {} FROM (SELECT * EXCLUDE (_log), "
      "unnest({}(_log), recursive := true) FROM ({})) AS periods LEFT JOIN versions ON {}",
      versions, QuoteNames(columns, "versions."), replay, logs, is_its_row);
}

/// A query for a history's versions, with `_from`, `_until` and the columns of history as of then.
Result<std::string> EveryVersion(Workspace& work, const silver::Plan& table,
                                 const std::string& ranked, std::vector<std::string> columns) {
  const bool reads_end =
      std::erase(columns, "is_current") + std::erase(columns, "effective_to") > 0;
  // Versions that never close need no second period.
  const Replaying how{KnownAfter(work, Date(table, 0)),
                      reads_end ? "epoch_us(effective_from)" : std::to_string(kNever),
                      Gives::kVersions};
  return Format(
      "SELECT *, _closes = {0} AS is_current, make_timestamptz(nullif(_closes, {0})) AS "
      "effective_to FROM ({1})",
      kNever, PODIUM_TRY(Replayed(work, table, ranked, columns, how)));
}

/// A query for the rows of any other table, each of which applies until a greater one does.
std::string LatestVersion(const Workspace& work, const silver::Plan& table,
                          const std::string& ranked) {
  return Format(
      "FROM (SELECT *, coalesce(min(_from) OVER greater, {}) AS _until FROM (SELECT *, {} AS _from "
      "FROM {}) WINDOW greater AS (PARTITION BY {} ORDER BY _rank DESC ROWS BETWEEN UNBOUNDED "
      "PRECEDING AND 1 PRECEDING)) WHERE _kind = 'version'",
      kNever, KnownAfter(work, Date(table, 0)), ranked, QuoteNames(silver::StoredKey(table.spec)));
}

}  // namespace

Result<std::string> LoggedRows(Workspace& work, const project::SilverSpec& table) {
  PODIUM_TRY(work.PlanOfLogged(table));
  return Format("(SELECT *{} FROM {} WHERE _kind IN ('version', 'delete'))",
                table.identity ? PODIUM_SQL(", {user} AS {kSentUser}",
                                            QuoteName(table.identity->user), silver::kSentUser)
                               : "",
                PODIUM_TRY(work.Scan(LogOf(table))));
}

Result<std::string> IsDatedBetween(Workspace& work, const project::SilverSpec& table,
                                   Micros earlier, Micros later) {
  std::vector<std::string> times = OrderTimes(*PODIUM_TRY(work.PlanOfLogged(table)));
  if (!table.time.empty()) times.push_back(Microseconds(table.time));
  std::string predicate = Format("epoch_us(_received_at) BETWEEN {} AND {}", earlier + 1, later);
  for (const std::string& time : times) {
    predicate += PODIUM_SQL(" OR {time} BETWEEN {earlier} AND {later}", time, earlier, later);
  }
  return Format("({})", predicate);
}

Result<std::string> EventVersions(Workspace& work, const std::vector<std::string>& columns,
                                  const std::string& is_wanted) {
  const silver::Plan& table = *PODIUM_TRY(work.PlanOfLogged(work.plan.source));
  const std::string ranked = PODIUM_TRY(Ranked(work, table, is_wanted));
  const std::string versions =
      table.spec.history
          ? PODIUM_TRY(EveryVersion(work, table, ranked,
                                    silver::Distinct({columns, {table.spec.time, "_is_kept"}})))
          : LatestVersion(work, table, ranked);
  const std::string query = Format(
      "SELECT {0}, {1} AS _time, greatest({1}, _from) AS _from, _until, _is_kept FROM ({2}) AS "
      "_version WHERE greatest({1}, _version._from) < _until",
      QuoteNames(columns), Microseconds(table.spec.time), versions);
  return PODIUM_TRY(
             work.Keep("versions", "FROM " + PODIUM_TRY(InTasks(work.context.engine(), query))))
      .name;
}

Result<std::string> TimesWithoutVersion(Workspace& work, const std::vector<std::string>& columns) {
  if (!work.plan.source.ReplacesRows()) return "";
  const silver::Plan& table = *PODIUM_TRY(work.PlanOfLogged(work.plan.source));
  if (OrderTimes(table).empty()) return "";
  const std::string time = Microseconds(table.spec.time);
  const std::string is_late = Format("{} < {}", time, Date(table, 0));
  return InTasks(work.context.engine(),
                 Format("SELECT {0}, {1} AS _time, {1} AS _from, {2} AS _until FROM {3} "
                        "WHERE _rank = 1 AND _is_first AND _is_kept AND {4}",
                        QuoteNames(columns), time, Date(table, 0),
                        PODIUM_TRY(Ranked(work, table, is_late)), is_late));
}

Result<std::string> LookupVersions(Workspace& work, const project::SilverSpec& spec,
                                   const std::vector<std::string>& columns,
                                   const std::string& is_wanted, Gives gives) {
  const silver::Plan& table = *PODIUM_TRY(work.PlanOfLogged(spec));
  std::string ranked = PODIUM_TRY(Ranked(work, table, is_wanted));
  // Old events go on finding the versions of their time.
  if (!spec.history) ranked = PODIUM_SQL("(FROM {ranked} WHERE _is_kept)", ranked);
  const Replaying how{
      KnownAfter(work, Format("if(_is_first, least({0}, {1}), {0})", Date(table, 1), kReceived)),
      spec.history ? "epoch_us(effective_from)" : std::to_string(kAlways), gives};
  return InTasks(work.context.engine(),
                 Format("SELECT *, _valid_rank > 0 AS _is_listed FROM ({})",
                        PODIUM_TRY(Replayed(work, table, ranked, columns, how))));
}

}  // namespace podium::features
