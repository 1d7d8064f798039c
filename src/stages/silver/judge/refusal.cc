#include "stages/silver/judge/refusal.h"

#include <sstream>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "stages/bronze/table.h"
#include "stages/silver/judge/judge.h"

namespace podium::silver {
namespace {

/// Holds the members of a `Refusal`, in order.
constexpr const char* kRefusalProperty = "podium.refusal";

constexpr int64_t kMostStrayRows = 2;

Refusal Parse(const std::string& property) {
  Refusal refusal;
  std::istringstream(property) >> refusal.first_batch >> refusal.rows >> refusal.has_whole_file;
  return refusal;
}

/// The batch and place of each delivery, and how many of its rows are valid, filtered, quarantined,
/// and quarantined as unreadable. Newest first.
Result<sql::TextRows> CountDeliveries(const Workspace& work) {
  const std::string rows = Format(
      "SELECT _batch_id, _sequence - _sequence % {} AS _place, _verdict, "
      "_rejected[1] AS _row FROM {}",
      int64_t{1} << bronze::kRecordBits, work.judged);
  const auto count = [](const std::string& condition) {
    return PODIUM_SQL("count(CASE WHEN {condition} THEN 1 END)", condition);
  };
  const std::vector<std::string> counts = {
      count(kIsValid), count(Format("_verdict = {}", +kFiltered)),
      count(Format("_verdict = {}", +kQuarantined)), count("_row.rule = 'parse'")};
  return work.context.engine().Texts(PODIUM_SQL(
      "SELECT _batch_id, _place, {counts} FROM ({rows}) GROUP BY _batch_id, _place ORDER BY 1 DESC",
      Join(counts, ", "), rows));
}

/// Adds the refused deliveries from the last batch with a valid row on.
Result<void> AddRefusedDeliveries(const Workspace& work, Refusal& refusal) {
  int64_t last_valid_batch = 0;
  const sql::TextRows deliveries = PODIUM_TRY(CountDeliveries(work));
  for (const auto& delivery : deliveries) {
    const auto number = [&](size_t column) -> int64_t { return std::stoll(*delivery[column]); };
    const int64_t batch = number(0);
    if (batch < last_valid_batch) break;
    if (number(2) > 0) {
      last_valid_batch = batch;
      continue;
    }
    // Among rows that `where` leaves to other tables, an unreadable one may be theirs.
    const bool is_shared = number(3) > 0;
    const int64_t refused = number(4) - (is_shared ? number(5) : 0);
    if (refused == 0) continue;
    refusal.first_batch = refusal.rows == 0 ? batch : std::min(batch, refusal.first_batch);
    refusal.rows += refused;
    refusal.has_whole_file |= number(1) > 0 && !is_shared;
  }
  return {};
}

}  // namespace

Result<void> NoteRefusal(Workspace& work, bool from_scratch) {
  lake::TableWriter& table = *work.table.writer;
  const step::RowCounts& rows = work.outcome.rows;
  const std::string before = table.Property(kRefusalProperty);
  const bool has_valid_rows = rows.read > rows.filtered + rows.quarantined;
  Refusal refusal = from_scratch || has_valid_rows ? Refusal() : Parse(before);
  if (rows.quarantined > 0) PODIUM_TRY(AddRefusedDeliveries(work, refusal));
  if (work.context.accepted.contains(work.plan.spec.table.name)) refusal = {};
  if (refusal.rows > 0 || !before.empty()) {
    table.SetProperty(kRefusalProperty, Format("{} {} {:d}", refusal.first_batch, refusal.rows,
                                               refusal.has_whole_file));
  }
  return {};
}

std::optional<Refusal> RefusalOf(const lake::Table& table) {
  const Refusal refusal = Parse(lake::ValueOf(table.metadata().properties, kRefusalProperty));
  if (!refusal.has_whole_file && refusal.rows <= kMostStrayRows) return std::nullopt;
  return refusal;
}

}  // namespace podium::silver
