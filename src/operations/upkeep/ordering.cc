#include "operations/upkeep/ordering.h"

#include <cmath>
#include <cstdlib>

#include "base/hash.h"
#include "base/text.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/temp_table.h"

namespace podium::upkeep {
namespace {

/// The order's signature, then the sequence numbers of the commits whose files follow it.
constexpr const char* kOrderedProperty = "podium.ordered";

/// Of each column's rank within a file. This many tell its row groups apart.
constexpr size_t kRankBits = 6;

}  // namespace

Ordering::Ordering(const project::Project& project, const lake::Table& table) {
  const project::TableSettings* settings = project.FindSettings(table.name());
  if (settings == nullptr) return;
  const std::vector<sql::Column> stored = table.columns();
  for (const auto& column : settings->zorder.empty() ? settings->sort : settings->zorder) {
    // A feature group's two tables share their settings, but not all of their columns.
    if (const sql::Column* found = sql::FindColumn(stored, column.name)) {
      columns_.push_back(sql::QuoteName(found->name));
    }
  }
  is_zorder_ = !settings->zorder.empty() && columns_.size() > 1;
  signature_ = HashHex(
      Format("{} {} {}", is_zorder_, Join(columns_, ","), lake::TargetFileSize(table.metadata())));
  const std::vector<std::string> words =
      Split(lake::ValueOf(table.metadata().properties, kOrderedProperty), " ");
  for (size_t i = 1; i < words.size() && words[0] == signature_; ++i) {
    ordered_commits_.insert(std::strtoll(words[i].c_str(), nullptr, 10));
  }
}

bool Ordering::IsFollowedBy(const iceberg::DataFile& file) const {
  return empty() || ordered_commits_.contains(file.sequence_number);
}

/// Numbers the rows' files, as `podium_tile`. A Z curve cut into equal lengths gives files that
/// straddle its jumps. So the rows are cut by one column, each part by the next, and so on: no two
/// files then overlap, however skewed the values are.
sql::Relation Ordering::WithTiles(sql::Relation rows, int64_t files, int64_t& tiles) const {
  const std::vector<std::string> cuts =
      is_zorder_ ? columns_ : std::vector<std::string>{Join(columns_, ", ")};
  rows = PODIUM_RELATION("SELECT *, 0::BIGINT AS podium_tile FROM {rows}", rows);
  tiles = 1;
  for (size_t i = 0; i < cuts.size(); ++i) {
    const double left = static_cast<double>(files) / static_cast<double>(tiles);
    const int64_t parts = std::max<int64_t>(
        1, std::llround(std::pow(left, 1.0 / static_cast<double>(cuts.size() - i))));
    const std::string window =
        (i == 0 ? "ORDER BY " : "PARTITION BY podium_tile ORDER BY ") + cuts[i];
    rows = PODIUM_RELATION(R"(
        SELECT * REPLACE (podium_tile * {parts} + ntile({parts}) OVER ({window}) - 1 AS podium_tile)
        FROM {rows})",
                           parts, window, rows);
    tiles *= parts;
  }
  return rows;
}

std::string Ordering::InOrder(const sql::Relation& rows) const {
  if (empty()) return rows.SelectAll();
  if (!is_zorder_) return PODIUM_SQL("FROM {rows} ORDER BY {columns}", rows, Join(columns_, ", "));
  const size_t count = columns_.size();
  const size_t bits = std::min(kRankBits, 60 / count);
  const int top = (1 << bits) - 1;
  std::vector<std::string> ranks;
  std::vector<std::string> interleaved = {"0"};
  for (size_t i = 0; i < count; ++i) {
    const std::string& column = columns_[i];
    const std::string rank = Format("podium_rank{}", i);
    ranks.push_back(PODIUM_SQL(
        "(percent_rank() OVER (ORDER BY {column}) * {top})::BIGINT AS {rank}", column, top, rank));
    for (size_t bit = 0; bit < bits; ++bit) {
      const size_t place = (bit * count) + count - 1 - i;
      interleaved.push_back(PODIUM_SQL("((({rank} >> {bit}) & 1) << {place})", rank, bit, place));
    }
  }
  return PODIUM_SQL("FROM (SELECT *, {ranks} FROM {rows}) ORDER BY {interleaved}",
                    Join(ranks, ", "), rows, Join(interleaved, " + "));
}

Result<void> Ordering::Write(Revision& revision, const lake::Slices& rows, int64_t files) const {
  const iceberg::DataFile* sibling = rows.front().file.get();
  const sql::Relation scan = PODIUM_TRY(revision.Scan(rows));
  files = std::min(files, lake::CountRows(rows));
  if (files == 0) return {};
  if (empty() || files == 1) return revision.Write(InOrder(scan), sibling);

  int64_t tiles = 0;
  const sql::Relation numbered = WithTiles(scan, files, tiles);
  // In order, so that reading one tile skips the others.
  const sql::TempTable tiled = PODIUM_TRY(
      sql::TempTable::Create(revision.table().services().engine, "tiled",
                             PODIUM_SQL("FROM {numbered} ORDER BY podium_tile", numbered)));
  for (int64_t tile = 0; tile < tiles; ++tile) {
    PODIUM_TRY(revision.Write(
        InOrder(PODIUM_RELATION("FROM {name} WHERE podium_tile = {tile}", tiled.name(), tile)),
        sibling));
  }
  return {};
}

Result<void> Ordering::Record(Revision& revision) const {
  if (empty() || revision.change().added.empty()) return {};
  const std::set<std::string> retired(revision.change().removed.begin(),
                                      revision.change().removed.end());
  std::set<int64_t> commits = {revision.table().metadata().last_sequence_number + 1};
  const lake::Contents* contents = PODIUM_TRY(revision.table().contents());
  for (const lake::Slice& slice : contents->live) {
    if (IsFollowedBy(*slice.file) && !retired.contains(slice.file->path)) {
      commits.insert(slice.file->sequence_number);
    }
  }
  std::string value = signature_;
  for (const int64_t commit : commits) value += Format(" {}", commit);
  revision.SetProperty(kOrderedProperty, value);
  return {};
}

}  // namespace podium::upkeep
