#pragma once

#include <cstdint>

#include "base/result.h"
#include "stages/step/context.h"

namespace podium::upkeep {

struct FileCounts {
  int64_t data_files = 0;
  int64_t delete_files = 0;
  int64_t manifests = 0;
  int64_t bytes = 0;

  bool operator==(const FileCounts&) const = default;
};

/// Of the current snapshot.
Result<FileCounts> CountFiles(const lake::Table& table);

/// Whether the file is worth packing with others.
bool IsSmall(const iceberg::DataFile& file, int64_t target_size);

/// Leaves the table as well laid out as it can be: packed, ordered, under its declared
/// partitioning, with no deleted rows, few manifests and fresh indexes. It changes no row, and
/// commits nothing if there is nothing to do.
Result<void> Optimize(const step::Context& context, const lake::TableName& name);

}  // namespace podium::upkeep
