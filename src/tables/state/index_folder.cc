#include "tables/state/index_folder.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>

#include "base/memory_budget.h"
#include "base/random.h"
#include "tables/lake/read/file_identity.h"

namespace podium::lake {
namespace {

/// Runs are merged when this many are of about one size.
constexpr size_t kRunsPerMerge = 4;

/// A merge goes through the hashes in ranges of about this many rows, which fit the CPU's cache.
constexpr uint64_t kRowsPerMergeStep = 100'000;

std::mutex& MutexOf(const std::string& folder) {
  static std::mutex guard;
  static std::map<std::string, std::mutex> mutexes;
  const std::scoped_lock lock(guard);
  return mutexes[folder];
}

/// Where each file's rows start among a run's.
std::vector<uint64_t> FirstRows(const std::vector<CoveredFile>& files) {
  std::vector<uint64_t> starts = {0};
  starts.reserve(files.size() + 1);
  for (const CoveredFile& file : files) starts.push_back(starts.back() + file.rows);
  return starts;
}

size_t FileOfRow(const std::vector<uint64_t>& starts, uint64_t row) {
  return std::ranges::upper_bound(starts, row) - starts.begin() - 1;
}

/// How many of `runs`, which ascend in size, to merge: the most such that none is larger than those
/// before it together.
size_t CountToMerge(const auto& runs) {
  size_t count = 0;
  uint64_t total = 0;
  uint64_t rows = 0;
  for (size_t i = 0; i < runs.size(); ++i) {
    rows += runs[i].rows();
    if (rows > UINT32_MAX) break;
    if (runs[i].size() <= total) count = i + 1;
    total += runs[i].size();
  }
  return count < kRunsPerMerge ? 0 : count;
}

/// Runs `attempt` again for as long as it fails by removing one of `runs` that is damaged.
auto DespiteDamage(size_t runs, const auto& attempt) {
  auto result = attempt();
  for (; !result && result.error().code == Code::kCorrupt && runs > 0; --runs) result = attempt();
  return result;
}

}  // namespace

template <typename Entry>
IndexFolder<Entry>::IndexFolder(std::string path, const Slices& live, Indexer indexer)
    : path_(std::move(path)), turn_(MutexOf(path_)), live_(live), indexer_(std::move(indexer)) {
  namespace fs = std::filesystem;
  for (const Slice& slice : live_) live_by_path_[slice.file->path] = &slice;
  std::error_code problem;
  std::error_code ignored;
  for (fs::directory_iterator entry(path_, problem); !problem && entry != fs::directory_iterator();
       entry.increment(problem)) {
    Result<Run> run = Run::Open(entry->path());
    const auto is_live = [&](const CoveredFile& file) { return LiveFile(file) != nullptr; };
    if (run && std::ranges::any_of(run->files(), is_live)) {
      runs_.push_back(*std::move(run));
    } else if (indexer_) {
      fs::remove_all(entry->path(), ignored);
    }
  }
  // The folder's time says when the index was last used.
  if (indexer_) fs::last_write_time(path_, fs::file_time_type::clock::now(), ignored);
}

template <typename Entry>
Result<void> IndexFolder<Entry>::Update() {
  return DespiteDamage(runs_.size(), [&] { return Cover(); });
}

template <typename Entry>
auto IndexFolder<Entry>::Find(std::span<const uint64_t> hashes) -> Result<std::vector<Found>> {
  return DespiteDamage(runs_.size(),
                       [&] { return Cover().and_then([&] { return Search(hashes); }); });
}

template <typename Entry>
const Slice* IndexFolder<Entry>::LiveFile(const CoveredFile& file) const {
  // A run names a file by its identity, which starts with its path.
  const std::string_view identity = file.path;
  const auto found = live_by_path_.find(identity.substr(0, identity.rfind('\n')));
  if (found == live_by_path_.end()) return nullptr;
  return FileIdentity(*found->second->file) == identity ? found->second : nullptr;
}

template <typename Entry>
Slices IndexFolder<Entry>::Uncovered() const {
  std::set<std::string_view> covered;
  for (const Run& run : runs_) {
    for (const CoveredFile& file : run.files()) covered.insert(file.path);
  }
  Slices files;
  for (const Slice& slice : searched_ ? *searched_ : live_) {
    if (!covered.contains(FileIdentity(*slice.file))) files.push_back(slice);
  }
  return files;
}

template <typename Entry>
Result<void> IndexFolder<Entry>::Cover() {
  if (!indexer_) return {};
  // Entries are held twice while they are dealt out, and two threads may be at it.
  const int64_t most_rows = MemoryFor(MemoryUse::kIndexing) / int64_t{4 * sizeof(Entry)};
  Slices pending;
  int64_t rows = 0;
  for (Slice& slice : Uncovered()) {
    if (rows > 0 && rows + slice.file->record_count > most_rows) {
      PODIUM_TRY(Add(std::exchange(pending, {})));
      rows = 0;
    }
    rows += slice.file->record_count;
    pending.push_back(std::move(slice));
  }
  if (rows > 0) PODIUM_TRY(Add(std::move(pending)));
  return Merge();
}

template <typename Entry>
Result<void> IndexFolder<Entry>::Add(Slices files) {
  std::vector<CoveredFile> covered;
  covered.reserve(files.size());
  for (Slice& slice : files) {
    slice.number = covered.size();
    // Deleted rows too: a rollback could bring them back.
    slice.rows = RowSet::All(static_cast<uint32_t>(slice.file->record_count));
    covered.push_back({FileIdentity(*slice.file), static_cast<uint64_t>(slice.file->record_count)});
  }
  const std::vector<uint64_t> starts = FirstRows(covered);
  std::vector<Entry> entries;
  entries.reserve(starts.back());
  PODIUM_TRY(indexer_(files, [&](Entry entry, int64_t position) {
    entry.row = static_cast<uint32_t>(starts[position >> 32] + position);
    entries.push_back(entry);
  }));
  return Write(covered, entries.size(), 1, [&](uint64_t, uint64_t) { return std::move(entries); });
}

template <typename Entry>
Result<void> IndexFolder<Entry>::Write(const std::vector<CoveredFile>& files, uint64_t expected,
                                       uint64_t parts, const Run::EntrySource& source) {
  std::error_code ignored;
  std::filesystem::create_directories(path_, ignored);
  const std::string path = path_ + "/" + RandomUuid();
  Result<Run> run = Run::Write(path, files, expected, parts, source);
  if (!run) std::filesystem::remove(path, ignored);
  runs_.push_back(PODIUM_TRY(std::move(run)));
  return {};
}

template <typename Entry>
void IndexFolder<Entry>::Remove(size_t first_run, size_t count) {
  const auto first = runs_.begin() + static_cast<ptrdiff_t>(first_run);
  std::error_code ignored;
  for (const Run& run : std::span(first, count)) {
    if (indexer_) std::filesystem::remove(run.path(), ignored);
  }
  runs_.erase(first, first + static_cast<ptrdiff_t>(count));
}

template <typename Entry>
Result<void> IndexFolder<Entry>::Merge() {
  std::ranges::sort(runs_, {}, &Run::size);
  const size_t count = CountToMerge(runs_);
  if (count == 0) return {};

  // A merge that was cut short leaves a file in two runs.
  std::set<std::string_view> taken;
  std::vector<CoveredFile> files;
  std::vector<std::vector<uint64_t>> old_starts(count);
  std::vector<std::vector<std::optional<uint64_t>>> new_starts(count);
  uint64_t rows = 0;
  uint64_t total = 0;
  for (size_t run = 0; run < count; ++run) {
    total += runs_[run].size();
    old_starts[run] = FirstRows(runs_[run].files());
    for (const CoveredFile& file : runs_[run].files()) {
      const bool stays = LiveFile(file) != nullptr && taken.insert(file.path).second;
      new_starts[run].push_back(stays ? std::optional(rows) : std::nullopt);
      if (stays) rows += files.emplace_back(file).rows;
    }
  }
  std::optional<size_t> damaged;
  const auto read = [&](uint64_t low, uint64_t high) -> Result<std::vector<Entry>> {
    std::vector<Entry> entries;
    for (size_t run = 0; run < count; ++run) {
      const Result<std::vector<Entry>> own = runs_[run].Read(low, high);
      if (!own) {
        damaged = run;
        return std::unexpected(own.error());
      }
      for (Entry entry : *own) {
        const size_t file = FileOfRow(old_starts[run], entry.row);
        if (!new_starts[run][file]) continue;
        entry.row =
            static_cast<uint32_t>(*new_starts[run][file] + entry.row - old_starts[run][file]);
        entries.push_back(entry);
      }
    }
    return entries;
  };
  const uint64_t expected = std::min(total, rows);
  Result<void> written = Write(files, expected, (expected / kRowsPerMergeStep) + 1, read);
  if (written) Remove(0, count);
  if (damaged) Remove(*damaged, 1);
  return written;
}

template <typename Entry>
auto IndexFolder<Entry>::Search(std::span<const uint64_t> hashes) -> Result<std::vector<Found>> {
  std::vector<Found> found;
  // A merge that was cut short leaves a file in two runs, and one of them is enough.
  std::vector<bool> is_due(live_.size());
  for (const Slice& slice : searched_ ? *searched_ : live_) is_due[slice.number] = true;
  for (size_t number = 0; number < runs_.size(); ++number) {
    const Run& run = runs_[number];
    const Result<std::vector<Entry>> entries = run.Find(hashes);
    if (!entries) {
      Remove(number, 1);
      return std::unexpected(entries.error());
    }
    std::vector<const Slice*> slices;
    slices.reserve(run.files().size());
    for (const CoveredFile& file : run.files()) {
      const Slice* slice = LiveFile(file);
      slices.push_back(slice != nullptr && is_due[slice->number] ? slice : nullptr);
      if (slice != nullptr) is_due[slice->number] = false;
    }
    const std::vector<uint64_t> starts = FirstRows(run.files());
    for (const Entry& entry : *entries) {
      const size_t file = FileOfRow(starts, entry.row);
      const auto row = static_cast<uint32_t>(entry.row - starts[file]);
      if (slices[file] == nullptr || !slices[file]->rows.Contains(row)) continue;
      found.push_back({entry, (int64_t{slices[file]->number} << 32) + row});
    }
  }
  return found;
}

template class IndexFolder<IndexEntry>;
template class IndexFolder<CoveringEntry>;

}  // namespace podium::lake
