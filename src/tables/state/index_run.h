#pragma once

// One immutable file of a record index: the hashes of the rows of some data files.
//
//   8 bytes   the header's size
//   8 bytes   the header's checksum
//   header    the numbers of entries and buckets; each data file's path and rows
//   buckets   64 bytes for each equal range of hashes: where its entries lie, and a Bloom filter
//   entries   one for each indexed row, bucket after bucket
//
// A probe reads one bucket, and its entries only if the filter passes, however large the run is.
// A run is not synced and may be damaged in any way. Every byte is checked before it is used.

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/storage/descriptor.h"

namespace podium::lake {

#pragma pack(push, 4)
struct IndexEntry {
  uint64_t hash;
  uint32_t row;  ///< Counted through the run's data files, in order.
};

/// An entry that stands in for its row. See `CoveringIndex`.
struct CoveringEntry {
  uint64_t hash;
  uint32_t row;
  uint64_t second_hash;
  int64_t value;
};
#pragma pack(pop)

struct CoveredFile {
  std::string path;
  uint64_t rows = 0;
};

/// `Entry` is one of the two above.
template <typename Entry>
class IndexRun {
 public:
  /// Gives the entries whose hashes lie from `low` to `high`, in any order.
  using EntrySource = std::function<Result<std::vector<Entry>>(uint64_t low, uint64_t high)>;

  /// `files` have fewer than 2^32 rows. It asks for their entries, which are about `expected`, in
  /// `parts` ranges, and holds one range at a time.
  static Result<IndexRun> Write(const std::string& path, const std::vector<CoveredFile>& files,
                                uint64_t expected, uint64_t parts, const EntrySource& source);
  static Result<IndexRun> Open(const std::string& path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::vector<CoveredFile>& files() const { return files_; }
  [[nodiscard]] uint64_t size() const { return entry_count_; }
  [[nodiscard]] uint64_t rows() const { return rows_; }  ///< Of all its data files.

  /// The entries that have one of `hashes`, which are sorted and distinct.
  [[nodiscard]] Result<std::vector<Entry>> Find(std::span<const uint64_t> hashes) const;

  /// The entries whose hashes lie from `low` to `high`.
  [[nodiscard]] Result<std::vector<Entry>> Read(uint64_t low, uint64_t high) const;

 private:
  struct Bucket;
  struct Probe;

  IndexRun(std::string path, storage::Descriptor file);
  bool ReadHeader();
  [[nodiscard]] bool SetLayout(std::string_view layout);
  [[nodiscard]] uint64_t BucketOf(uint64_t hash) const;
  [[nodiscard]] uint64_t EntryOffset(uint64_t entry) const;
  [[nodiscard]] bool WriteBuckets(uint64_t first, uint64_t count, uint64_t first_entry,
                                  std::span<const Entry> entries) const;
  [[nodiscard]] bool ReadBuckets(std::span<Probe> probes) const;
  [[nodiscard]] bool ReadEntries(
      std::span<const Probe> probes,
      const std::function<void(const Probe&, std::span<const Entry>)>& visit) const;

  std::string path_;
  storage::Descriptor file_;
  std::vector<CoveredFile> files_;
  uint64_t rows_ = 0;
  uint64_t entry_count_ = 0;
  uint64_t bucket_count_ = 0;
  uint64_t buckets_offset_ = 0;
  uint64_t seed_ = 0;  ///< Ties each bucket's checksum to this run.
};

}  // namespace podium::lake
