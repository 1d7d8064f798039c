#include "stages/step/spans.h"

#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"

namespace podium::step {

Spans Spans::OfTable(const sql::Relation& table, const std::vector<std::string>& key,
                     const std::vector<std::string>& values, bool has_history) {
  std::vector<std::string> outputs;
  const auto number = [&](const std::vector<std::string>& columns, std::string_view stem) {
    std::vector<std::string> names;
    for (const std::string& column : columns) {
      const std::string& name = names.emplace_back(Format("{}{}", stem, names.size()));
      outputs.push_back(sql::QuoteName(column) + " AS " + name);
    }
    return names;
  };
  Spans spans{.key = number(key, "_key")};
  const std::string keys = Join(spans.key, ", ");
  const std::string copies = Join(number(values, "_value"), ", ");
  if (!has_history) {
    // A model's key can repeat after `run --accept`, and that must not double the joined rows.
    spans.rows =
        PODIUM_RELATION(R"(
        SELECT DISTINCT ON ({keys}) *, {kBeginningOfTime} AS _from, {kEndOfTime} AS _until
        FROM (SELECT {outputs} FROM {table})
        ORDER BY {keys}, {copies})",
                        keys, kBeginningOfTime, kEndOfTime, Join(outputs, ", "), table, copies);
    return spans;
  }
  spans.rows =
      PODIUM_RELATION(R"(
      FROM (SELECT {keys}, {copies},
              if(row_number() OVER later = 1, {kBeginningOfTime}, _opens) AS _from,
              _closes AS _until
            FROM (SELECT {outputs}, epoch_us(effective_from) AS _opens,
                    coalesce(epoch_us(effective_to), {kEndOfTime}) AS _closes
                  FROM {table})
            WINDOW later AS (PARTITION BY {keys} ORDER BY _opens, _closes, {copies}))
      WHERE _from < _until)",
                      keys, copies, kBeginningOfTime, Join(outputs, ", "), kEndOfTime, table);
  return spans;
}

Result<void> Spans::ChooseJoin(sql::Engine& engine) {
  if (!engine.executor().capabilities().has_asof_join) return {};
  const std::string most = PODIUM_SQL(R"(
      SELECT max(spans) FROM (
        SELECT count(*) AS spans FROM {rows} WHERE _from > {kBeginningOfTime} GROUP BY {key}))",
                                      rows, kBeginningOfTime, Join(key, ", "));
  uses_asof_join = PODIUM_TRY(engine.Integer(most)) >= kMostToTry;
  return {};
}

std::string Spans::LeftJoin(const std::vector<std::string>& row_key,
                            const std::string& time) const {
  std::string join = PODIUM_SQL("LEFT JOIN {rows} AS {alias} ON ", rows, alias);
  for (size_t i = 0; i < key.size(); ++i) {
    const std::string& value = row_key[i];
    const std::string& column = key[i];
    join += PODIUM_SQL("{value} = {alias}.{column} AND ", value, alias, column);
  }
  join += PODIUM_SQL("{time} >= {alias}._from", time, alias);
  return uses_asof_join ? "ASOF " + join : join + " AND " + Holds(time);
}

std::string Spans::Holds(const std::string& time) const {
  return PODIUM_SQL("{time} < {alias}._until", time, alias);
}

std::string Spans::Value(const std::string& column, const std::string& time) const {
  std::string value = alias + "." + column;
  if (!uses_asof_join) return value;
  const std::string holds = Holds(time);
  return PODIUM_SQL("CASE WHEN {holds} THEN {value} END", holds, value);
}

}  // namespace podium::step
