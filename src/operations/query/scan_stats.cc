#include "operations/query/scan_stats.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/sql_text.h"

namespace podium::query {
namespace {

using Table = ScanStats::Table;

constexpr double kTerabyte = 1e12;

Volume Sum(const std::vector<Table>& tables, Volume Table::* part) {
  Volume sum;
  for (const Table& table : tables) {
    sum.files += (table.*part).files;
    sum.bytes += (table.*part).bytes;
  }
  return sum;
}

std::vector<Json::Member> Members(Volume scanned, Volume total) {
  return {{"files_scanned", scanned.files},
          {"files_total", total.files},
          {"bytes_scanned", scanned.bytes},
          {"bytes_total", total.bytes}};
}

Json TableJson(const Table& table) {
  std::vector<Json::Member> members = Members(table.scanned, table.total);
  members.insert(members.begin(), {"name", table.name.ToString()});
  return Json::Object(members);
}

std::string Advice(const Table& table) {
  const std::string& time = table.time_column;
  if (time.empty()) return Format("filter {} by a partition or sort column", table.name.ToString());
  // No keyword that needs quotes is likely to name a time and hold an underscore.
  const bool is_plain =
      time.contains('_') &&
      time.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
  return Format("{} {}, as in `WHERE {} >= now() - INTERVAL 1 DAY`",
                table.scanned.files < table.total.files ? "use a narrower time filter on"
                                                        : "add a time filter on",
                table.name.ToString(), is_plain ? time : sql::QuoteName(time));
}

}  // namespace

Volume ScanStats::Scanned() const { return Sum(tables, &Table::scanned); }
Volume ScanStats::Total() const { return Sum(tables, &Table::total); }

double ScanStats::Cost() const {
  return static_cast<double>(Scanned().bytes) / kTerabyte * price_per_tb;
}

Json ScanStats::ToJson() const {
  std::vector<Json::Member> members = Members(Scanned(), Total());
  members.insert(members.end(), {{"cost_usd", Cost()},
                                 {"price_per_tb", price_per_tb},
                                 {"tables", Json::List(tables, TableJson)}});
  return Json::Object(members);
}

Result<void> ScanStats::CheckLimit(int64_t max_scan) const {
  const Volume scanned = Scanned();
  if (scanned.bytes <= max_scan) return {};
  const Table& largest =
      *std::ranges::max_element(tables, {}, [](const Table& table) { return table.scanned.bytes; });
  return Fail(
      Code::kSql,
      Format("the query would scan {} in {}, and `max_scan` allows {}", HumanBytes(scanned.bytes),
             Counted(scanned.files, "file"), HumanBytes(max_scan)),
      Advice(largest) + "; or allow more with --max-scan");
}

}  // namespace podium::query
