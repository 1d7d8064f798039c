#pragma once

// One file of the row cache: some columns of a stretch of a data file's rows, by row number.
//
//   columns   a byte for each, '1' if it is stored; the others are null
//   places    for each row, where its page starts, in units of 16 bytes
//   pages     a checksum, the first row's number, two sizes, and a run of encoded rows in LZ4
//
// Nothing is synced. A page's checksum covers the columns and the file's `identity` too, so a file
// that is damaged, unfinished or made for other rows gives no row.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/storage/descriptor.h"

namespace podium::lake {

struct CacheSegment {
  std::string path;
  uint64_t identity = 0;  ///< A hash of all that decides what the rows are.
  uint32_t first_row = 0;
  uint32_t rows = 0;
};

/// A cache that cannot be written only costs time, so nothing here fails.
class SegmentWriter {
 public:
  SegmentWriter(CacheSegment segment, const std::string& columns);
  SegmentWriter(const SegmentWriter&) = delete;
  SegmentWriter& operator=(const SegmentWriter&) = delete;
  /// Removes a file that was not finished.
  ~SegmentWriter();

  /// Takes each of the segment's rows once, in any order.
  void Add(uint32_t number, std::string_view row);
  void Finish();

 private:
  void EndPage();
  void Write(std::string_view bytes, uint64_t at);

  CacheSegment segment_;
  std::string columns_;
  uint64_t seed_;
  storage::Descriptor file_{-1};
  std::vector<uint32_t> places_;
  std::string page_;
  uint32_t page_first_ = 0;
  uint32_t page_end_ = 0;
  std::string unwritten_;
  uint64_t written_;
  bool is_finished_ = false;
};

class SegmentReader {
 public:
  /// Nothing if there is no such file.
  static std::optional<SegmentReader> Open(CacheSegment segment, size_t column_count);

  [[nodiscard]] const std::string& columns() const { return columns_; }

  /// Nothing if the file is damaged. The bytes last until the next call. Reading in order is
  /// quickest.
  [[nodiscard]] std::optional<std::string_view> Read(uint32_t number);

 private:
  SegmentReader(CacheSegment segment, storage::Descriptor file, std::string columns);
  bool LoadPageOf(uint32_t number);

  CacheSegment segment_;
  storage::Descriptor file_;
  std::string columns_;
  uint64_t seed_;
  std::string packed_;
  std::string page_;
  size_t page_read_ = 0;  ///< Where the row numbered `next_` starts.
  uint32_t next_ = 0;
  uint32_t page_end_ = 0;
};

}  // namespace podium::lake
