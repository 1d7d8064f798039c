#include "stages/silver/judge/refusal.h"

#include <algorithm>
#include <array>
#include <sstream>

#include "base/text.h"
#include "io/sql/sql_format.h"
#include "stages/bronze/table.h"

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

/// Adds the refused deliveries from the last batch with a valid row on.
Result<void> AddRefusedDeliveries(const Workspace& work, Refusal& refusal) {
  const std::string query =
      PODIUM_SQL(R"(
      SELECT _batch_id, _file, count(CASE WHEN {kIsValid} THEN 1 END),
        count(CASE WHEN _verdict = {kFiltered} THEN 1 END),
        count(CASE WHEN _verdict = {kQuarantined} THEN 1 END),
        count(CASE WHEN _row.rule = 'parse' THEN 1 END)
      FROM (SELECT _batch_id, _sequence - _sequence % {kFirstFileSequence} AS _file, _verdict,
              _rejected[1] AS _row FROM {judged})
      GROUP BY _batch_id, _file ORDER BY 1 DESC)",
                 kIsValid, +kFiltered, +kQuarantined, bronze::kFirstFileSequence, work.judged);
  int64_t last_valid_batch = 0;
  const sql::TextRows deliveries = PODIUM_TRY(work.engine.Texts(query));
  for (const auto& row : deliveries) {
    std::array<int64_t, 6> numbers{};
    std::ranges::transform(row, numbers.begin(),
                           [](const auto& text) { return std::stoll(*text); });
    const auto [batch, file, valid, filtered, quarantined, unreadable] = numbers;
    if (batch < last_valid_batch) break;
    if (valid > 0) last_valid_batch = batch;
    // Among rows that `where` leaves to other tables, an unreadable one may be theirs.
    const int64_t refused = quarantined - (filtered > 0 ? unreadable : 0);
    if (valid > 0 || refused == 0) continue;
    refusal.first_batch = refusal.rows == 0 ? batch : std::min(batch, refusal.first_batch);
    refusal.rows += refused;
    refusal.has_whole_file |= file > 0 && filtered == 0;
  }
  return {};
}

}  // namespace

Result<void> NoteRefusal(Workspace& work) {
  lake::TableWriter& table = *work.table;
  const step::RowCounts& rows = work.outcome.rows;
  const std::string before = table.Property(kRefusalProperty);
  const bool has_valid_rows = rows.read > rows.filtered + rows.quarantined;
  Refusal refusal = table.base() == nullptr || has_valid_rows ? Refusal() : Parse(before);
  if (rows.quarantined > 0) PODIUM_TRY(AddRefusedDeliveries(work, refusal));
  if (work.IsAccepted()) refusal = {};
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
