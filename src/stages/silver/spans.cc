#include "stages/silver/spans.h"

#include "base/text.h"
#include "io/sql/sql_format.h"

namespace podium::silver {
namespace {

/// A hash join tries every span of a row's key, and an ASOF join sorts all the rows. The first is
/// several times faster, until some key has this many spans.
constexpr int kMostSpansToTry = 64;

}  // namespace

Result<Spans> Spans::Keep(Workspace& work, const std::string& query, size_t key_size) {
  std::string table = PODIUM_TRY(work.Keep("spans", query));
  // Spark has no ASOF join.
  if (work.context.engine().cluster() != nullptr) return Spans(std::move(table), false);
  std::vector<std::string> key;
  key.reserve(key_size);
  for (size_t i = 0; i < key_size; ++i) key.push_back(Format("_key{}", i));
  const int64_t most = PODIUM_TRY(work.context.engine().Integer(
      PODIUM_SQL("SELECT max(spans) FROM (SELECT count(*) AS spans FROM {table} WHERE _from > "
                 "{kBeginningOfTime} GROUP BY {key})",
                 table, kBeginningOfTime, Join(key, ", "))));
  return Spans(std::move(table), most >= kMostSpansToTry);
}

std::string Spans::JoinTo(const std::string& rows, const std::vector<std::string>& key,
                          const std::string& time) const {
  std::string condition;
  for (size_t i = 0; i < key.size(); ++i) condition += Format("{} = span._key{} AND ", key[i], i);
  condition += Format("{} >= span._from", time);
  if (!is_deep_) condition += PODIUM_SQL(" AND {time} < span._until", time);
  return Format("{} AS row_ {}LEFT JOIN {} AS span ON {}", rows, is_deep_ ? "ASOF " : "", table_,
                condition);
}

std::string Spans::Value(const std::string& column, const std::string& time) const {
  if (!is_deep_) return "span." + column;
  return PODIUM_SQL("CASE WHEN {time} < span._until THEN span.{column} END", time, column);
}

}  // namespace podium::silver
