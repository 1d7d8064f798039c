#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "tables/lake/slice.h"
#include "tables/state/index_run.h"

namespace podium::lake {

/// The runs of one index, for one version of its table.
///
/// Data files never change, so a run stays true whoever commits: files that have left the table are
/// ignored. A run that is damaged, or has no live file left, is removed. Threads that open one
/// folder take turns.
template <typename Entry>
class IndexFolder {
 public:
  /// Takes an entry, whose `row` need not be set, and its row's `kPosition`.
  using AddEntry = std::function<void(Entry entry, int64_t position)>;
  /// Reads `files`, and adds an entry for each row that is to be indexed.
  using Indexer = std::function<Result<void>(const Slices& files, const AddEntry& add)>;

  struct Found {
    Entry entry;
    int64_t position;  ///< As `kPosition`.
  };

  /// `live` must outlive it. Without an `indexer` it changes nothing on the disk.
  IndexFolder(std::string path, const Slices& live, Indexer indexer);

  /// From now on it neither indexes nor searches any but these live files.
  void Restrict(Slices files) { searched_ = std::move(files); }

  /// Covers every live file, and merges runs of like size, so that they stay few.
  [[nodiscard]] Result<void> Update();

  /// Updates, and gives the live rows that have one of `hashes`, which are sorted and distinct.
  [[nodiscard]] Result<std::vector<Found>> Find(std::span<const uint64_t> hashes);

  /// The live rows of the files that no run covers.
  [[nodiscard]] Slices Uncovered() const;

 private:
  using Run = IndexRun<Entry>;

  /// These three give kCorrupt if they removed a damaged run instead.
  [[nodiscard]] Result<void> Cover();
  [[nodiscard]] Result<void> Merge();
  [[nodiscard]] Result<std::vector<Found>> Search(std::span<const uint64_t> hashes);

  [[nodiscard]] const Slice* LiveFile(const CoveredFile& file) const;
  [[nodiscard]] Result<void> Add(Slices files);
  [[nodiscard]] Result<void> Write(const std::vector<CoveredFile>& files, uint64_t expected,
                                   uint64_t parts, const Run::EntrySource& source);
  void Remove(size_t first_run, size_t count);

  std::string path_;
  std::unique_lock<std::mutex> turn_;
  const Slices& live_;
  std::optional<Slices> searched_;
  Indexer indexer_;
  std::map<std::string_view, const Slice*> live_by_path_;
  std::vector<Run> runs_;
};

}  // namespace podium::lake
