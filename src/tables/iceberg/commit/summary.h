#pragma once

#include <cstdint>
#include <optional>

#include "tables/iceberg/commit.h"

namespace podium::iceberg {

/// The size of a set of files.
struct FileTotals {
  int64_t data_files = 0;
  int64_t delete_files = 0;
  int64_t records = 0;
  int64_t bytes = 0;
  int64_t position_deletes = 0;
  int64_t equality_deletes = 0;

  void Add(const DataFile& file);
};

/// The totals in a snapshot's summary; nothing unless its writer recorded all of them.
std::optional<FileTotals> RecordedTotals(const Snapshot& snapshot);

/// The change's own summary with the operation and the standard counts.
Properties Summarise(const TableChange& change, const FileTotals& before,
                     const FileTotals& removed);

}  // namespace podium::iceberg
