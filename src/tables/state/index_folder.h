#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "tables/lake/slice.h"
#include "tables/state/index_run.h"

namespace podium::lake {

/// A live row whose key has this hash.
struct HashedRow {
  uint64_t hash;
  int64_t position;  ///< As `kPosition`.
};

/// The runs of one index, for one version of its table.
///
/// Data files never change, so a run stays true whoever commits: files that have left the table are
/// ignored. A run that is damaged, or has no live file left, is removed. Threads that open one
/// folder take turns.
class IndexFolder {
 public:
  /// `live` must outlive it. Unless it `is_writable`, runs are only passed over, and none is added.
  IndexFolder(std::string path, const Slices& live, bool is_writable);

  /// The most entries for one `Add`, by the memory that it takes.
  static int64_t MostEntriesAtOnce();

  /// The live files that no run covers, whole, since a rollback could bring deleted rows back.
  [[nodiscard]] Slices Uncovered() const;

  /// `entries` count their rows through `files`.
  [[nodiscard]] Result<void> Add(const Slices& files, std::vector<IndexEntry> entries);

  /// Merges runs of like size, so that they stay few. kCorrupt if it removed a damaged one instead.
  [[nodiscard]] Result<void> Merge();

  /// `hashes` are sorted and distinct. kCorrupt if it removed a damaged run instead.
  [[nodiscard]] Result<std::vector<HashedRow>> Find(std::span<const uint64_t> hashes);

  [[nodiscard]] size_t runs() const { return runs_.size(); }

 private:
  [[nodiscard]] const Slice* LiveFile(const CoveredFile& file) const;
  [[nodiscard]] Result<void> Write(const std::vector<CoveredFile>& files, uint64_t expected,
                                   uint64_t parts, const IndexRun::EntrySource& source);
  void Remove(size_t first_run, size_t count);

  std::string path_;
  std::unique_lock<std::mutex> turn_;
  bool is_writable_;
  const Slices& live_;
  std::map<std::string_view, const Slice*> live_by_path_;
  std::vector<IndexRun> runs_;
};

}  // namespace podium::lake
