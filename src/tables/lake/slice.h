#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tables/iceberg/data_file.h"
#include "tables/lake/read/row_set.h"

namespace podium::lake {

struct NameMapping;

/// Some rows of one data file.
struct Slice {
  std::shared_ptr<const iceberg::DataFile> file;
  uint32_t number = 0;  ///< The file's place in its table's list.
  RowSet rows;
  /// By field id, as text: what a column reads as if the file lacks it. Others read as null.
  std::map<int, std::string> if_absent;
  std::shared_ptr<const NameMapping> mapping;  ///< Null if the file has field ids to go by.

  /// All rows of a file, which has fewer than 2^32.
  static Slice Whole(iceberg::DataFile file, size_t number) {
    RowSet rows = RowSet::All(static_cast<uint32_t>(file.record_count));
    return {std::make_shared<const iceberg::DataFile>(std::move(file)),
            static_cast<uint32_t>(number), std::move(rows)};
  }

  [[nodiscard]] bool IsWholeFile() const { return rows.size() == file->record_count; }

  /// The file's rows that it leaves out.
  [[nodiscard]] RowSet OtherRows() const {
    return RowSet::All(static_cast<uint32_t>(file->record_count)) - rows;
  }
};

using Slices = std::vector<Slice>;

inline int64_t CountRows(const Slices& slices) {
  int64_t rows = 0;
  for (const Slice& slice : slices) rows += slice.rows.size();
  return rows;
}

/// A scan's extra column: a row's file number in the upper 32 bits, its row number in the lower.
/// It holds for one version of one table.
inline constexpr const char* kPosition = "_position";

}  // namespace podium::lake
