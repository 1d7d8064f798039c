#pragma once

// One immutable file of a record index: sorted hashes of the rows of some data files.
//
//   8 bytes   the header's size
//   8 bytes   the header's checksum
//   header    entry count; each data file's path and rows; each block's first hash and checksum
//   blocks    256 entries each
//
// A run is not synced and may be damaged in any way. Every byte is checked before it is used.

#include <cstdint>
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
#pragma pack(pop)

struct CoveredFile {
  std::string path;
  uint64_t rows = 0;
};

class IndexRun {
 public:
  static Result<IndexRun> Write(const std::string& path, const std::vector<CoveredFile>& files,
                                std::vector<IndexEntry> entries);
  static Result<IndexRun> Open(const std::string& path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::vector<CoveredFile>& files() const { return files_; }
  [[nodiscard]] uint64_t size() const { return entry_count_; }

  /// The `row` of each entry that has one of `hashes`, which are sorted and distinct.
  [[nodiscard]] Result<std::vector<uint32_t>> Find(std::span<const uint64_t> hashes) const;

  [[nodiscard]] Result<std::vector<IndexEntry>> ReadAll() const;

 private:
  struct Block {
    uint64_t first_hash;
    uint64_t checksum;
  };

  IndexRun(std::string path, storage::Descriptor file);
  bool ReadHeader();
  bool ReadBlock(size_t number, std::vector<IndexEntry>& entries) const;

  std::string path_;
  storage::Descriptor file_;
  std::vector<CoveredFile> files_;
  std::vector<Block> blocks_;
  uint64_t entry_count_ = 0;
  uint64_t row_count_ = 0;  ///< Of all its data files.
  uint64_t blocks_offset_ = 0;
};

}  // namespace podium::lake
