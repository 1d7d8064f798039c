#include "tables/state/record_index.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/hash.h"
#include "base/random.h"
#include "base/text.h"
#include "io/sql/executor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/vector.h"

namespace podium::lake {
namespace {

namespace fs = std::filesystem;

/// Bounds the memory that building or merging takes, at about 50 bytes a row.
constexpr uint64_t kRowsPerRun = 4'000'000;

/// Runs are merged when this many are of about one size.
constexpr size_t kRunsPerMerge = 4;

std::string TableFolder(const std::string& root, const TableName& table) {
  return root + "/" + table.ToString();
}

/// The engine's hash may differ between its versions, and between types.
std::string FolderFor(const std::string& root, const Table& table,
                      const std::vector<std::string>& columns) {
  std::string identity = sql::Engine::Version();
  for (const std::string& name : columns) {
    const iceberg::Field* field = table.schema().Find(name);
    PODIUM_CHECK(field != nullptr);
    identity += Format(" {}:{}", field->id, iceberg::TypeName(field->type));
  }
  return TableFolder(root, table.name()) + "/" + HashHex(identity);
}

/// Where each file's rows start among a run's.
std::vector<uint64_t> FirstRows(const std::vector<CoveredFile>& files) {
  std::vector<uint64_t> starts = {0};
  for (const CoveredFile& file : files) starts.push_back(starts.back() + file.rows);
  return starts;
}

size_t FileOfRow(const std::vector<uint64_t>& starts, uint64_t row) {
  return std::ranges::upper_bound(starts, row) - starts.begin() - 1;
}

bool IsUseful(const Table& table) {
  return table.services().engine.executor().capabilities().uses_local_caches;
}

void RemovePath(const std::string& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

}  // namespace

RecordIndex::RecordIndex(const std::string& root, const Table& table,
                         std::vector<std::string> columns)
    : table_(table), columns_(std::move(columns)), folder_(FolderFor(root, table, columns_)) {}

void RecordIndex::Forget(const std::string& root, const TableName& table) {
  RemovePath(TableFolder(root, table));
}

const Slice* RecordIndex::LiveFile(const CoveredFile& file) const {
  const auto found = live_files_.find(file.path);
  return found == live_files_.end() ? nullptr : found->second;
}

void RecordIndex::OpenRuns() {
  runs_.clear();
  std::error_code problem;
  for (fs::directory_iterator entry(folder_, problem);
       !problem && entry != fs::directory_iterator(); entry.increment(problem)) {
    Result<IndexRun> run = IndexRun::Open(entry->path());
    const auto is_live = [&](const CoveredFile& file) { return LiveFile(file) != nullptr; };
    if (run && std::ranges::any_of(run->files(), is_live)) {
      runs_.push_back(*std::move(run));
    } else {
      RemovePath(entry->path());
    }
  }
}

Result<void> RecordIndex::Update() {
  if (!IsUseful(table_)) return {};
  const Slices& live = PODIUM_TRY(table_.contents())->live;
  for (const Slice& slice : live) live_files_[slice.file->path] = &slice;
  OpenRuns();
  std::set<std::string> covered;
  for (const IndexRun& run : runs_) {
    for (const CoveredFile& file : run.files()) covered.insert(file.path);
  }

  Slices pending;
  for (const Slice& slice : live) {
    if (covered.contains(slice.file->path)) continue;
    if (!pending.empty() &&
        std::cmp_greater(CountRows(pending) + slice.file->record_count, kRowsPerRun)) {
      PODIUM_TRY(AddRun(std::exchange(pending, {})));
    }
    // Deleted rows too: a rollback could bring them back.
    pending.push_back(Slice::Whole(*slice.file, pending.size()));
  }
  if (!pending.empty()) PODIUM_TRY(AddRun(pending));
  return MergeSmallRuns();
}

Result<void> RecordIndex::AddRun(const Slices& files) {
  std::vector<CoveredFile> covered;
  for (const Slice& slice : files) {
    covered.push_back({slice.file->path, static_cast<uint64_t>(slice.file->record_count)});
  }
  const std::vector<uint64_t> starts = FirstRows(covered);
  std::vector<IndexEntry> entries;
  entries.reserve(starts.back());
  const sql::Relation rows = PODIUM_TRY(table_.Scan(files, Positions::kInclude));
  PODIUM_TRY(table_.services().engine.ForEachBatch(
      PODIUM_SQL("SELECT hash({columns}), _position FROM {rows}", sql::QuoteNames(columns_), rows),
      [&](const sql::Batch& batch) {
        for (size_t row = 0; row < batch.rows(); ++row) {
          const auto position = batch[1].At<int64_t>(row);
          entries.push_back({batch[0].At<uint64_t>(row),
                             static_cast<uint32_t>(starts[position >> 32] + position)});
        }
      }));

  std::error_code problem;
  fs::create_directories(folder_, problem);
  if (problem) {
    return Fail(Code::kIo, Format("cannot create {}: {}", folder_, problem.message()),
                "indexes are rebuilt when missing, so it is safe to remove .podium/index");
  }
  runs_.push_back(
      PODIUM_TRY(IndexRun::Write(folder_ + "/" + RandomUuid(), covered, std::move(entries))));
  return {};
}

Result<void> RecordIndex::MergeSmallRuns() {
  // Takes the most runs from the small end such that none is larger than the others together.
  std::ranges::sort(runs_, {}, &IndexRun::size);
  size_t count = 0;
  uint64_t total = 0;
  for (size_t i = 0; i < runs_.size() && total + runs_[i].size() <= kRowsPerRun; ++i) {
    if (runs_[i].size() <= total) count = i + 1;
    total += runs_[i].size();
  }
  if (count < kRunsPerMerge) return {};

  std::vector<CoveredFile> files;
  std::vector<IndexEntry> entries;
  uint64_t next_row = 0;
  for (const IndexRun& run : std::span(runs_).first(count)) {
    const Result<std::vector<IndexEntry>> old_entries = run.ReadAll();
    if (!old_entries) {
      RemovePath(run.path());
      return Update();
    }
    const std::vector<uint64_t> old_starts = FirstRows(run.files());
    std::vector<uint64_t> new_starts;
    for (const CoveredFile& file : run.files()) {
      new_starts.push_back(LiveFile(file) != nullptr ? next_row : UINT64_MAX);
      if (LiveFile(file) != nullptr) next_row += files.emplace_back(file).rows;
    }
    for (const IndexEntry& entry : *old_entries) {
      const size_t file = FileOfRow(old_starts, entry.row);
      if (new_starts[file] == UINT64_MAX) continue;
      entries.push_back(
          {entry.hash, static_cast<uint32_t>(new_starts[file] + entry.row - old_starts[file])});
    }
  }
  IndexRun merged =
      PODIUM_TRY(IndexRun::Write(folder_ + "/" + RandomUuid(), files, std::move(entries)));
  for (const IndexRun& run : std::span(runs_).first(count)) RemovePath(run.path());
  runs_.erase(runs_.begin(), runs_.begin() + static_cast<ptrdiff_t>(count));
  runs_.push_back(std::move(merged));
  return {};
}

Result<Slices> RecordIndex::FindHashes(const std::vector<uint64_t>& hashes) {
  PODIUM_TRY(Update());
  RowsByFile found;
  for (const IndexRun& run : runs_) {
    Result<std::vector<uint32_t>> rows = run.Find(hashes);
    if (!rows) {
      RemovePath(run.path());
      return std::unexpected(rows.error());
    }
    const std::vector<uint64_t> starts = FirstRows(run.files());
    std::vector<RowSet> by_file(run.files().size());
    std::ranges::sort(*rows);
    for (const uint32_t row : *rows) {
      const size_t file = FileOfRow(starts, row);
      by_file[file].Add(static_cast<uint32_t>(row - starts[file]));
    }
    for (size_t file = 0; file < by_file.size(); ++file) {
      if (const Slice* live = LiveFile(run.files()[file])) found[live->number] |= by_file[file];
    }
  }
  const Slices& live = PODIUM_TRY(table_.contents())->live;
  Slices slices;
  for (const auto& [number, rows] : found) slices.emplace_back(live[number]).rows &= rows;
  return slices;
}

Result<sql::Relation> RecordIndex::Lookup(const sql::Relation& wanted) {
  const sql::Relation candidates =
      PODIUM_TRY(IsUseful(table_) ? Candidates(wanted) : table_.Scan(Positions::kInclude));
  const std::string same = SameValues(columns_, "found", "wanted");
  return PODIUM_RELATION(
      "SELECT found.* FROM {candidates} AS found SEMI JOIN {wanted} AS wanted ON {same}",
      candidates, wanted, same);
}

Result<sql::Relation> RecordIndex::Candidates(const sql::Relation& wanted) {
  std::vector<uint64_t> hashes;
  PODIUM_TRY(table_.services().engine.ForEachBatch(
      PODIUM_SQL("SELECT DISTINCT hash({columns}) AS h FROM {wanted} ORDER BY h",
                 sql::QuoteNames(columns_), wanted),
      [&](const sql::Batch& batch) {
        for (size_t row = 0; row < batch.rows(); ++row)
          hashes.push_back(batch[0].At<uint64_t>(row));
      }));
  if (hashes.empty()) return table_.Scan({}, Positions::kInclude);

  // Each failure removes a damaged run, which the next try builds again.
  Result<Slices> slices = FindHashes(hashes);
  for (size_t tries = runs_.size(); !slices && slices.error().code == Code::kCorrupt && tries > 0;
       --tries) {
    slices = FindHashes(hashes);
  }
  return table_.Scan(PODIUM_TRY(std::move(slices)), Positions::kInclude);
}

std::string SameValues(const std::vector<std::string>& columns, std::string_view left,
                       std::string_view right) {
  return JoinEach(columns, " AND ", [&](const std::string& column) {
    return PODIUM_SQL("{left}.{column} IS NOT DISTINCT FROM {right}.{column}", left, right,
                      sql::QuoteName(column));
  });
}

}  // namespace podium::lake
