#pragma once

// Compaction: a bounded step after each run, or all of it on request.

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

/// The bytes that one run may still write again.
struct Budget {
  int64_t bytes = 0;
  bool ran_out = false;
};

/// Does the compaction that is due, within the budget. When none is, it reads only manifests.
///
/// Small files are merged in tiers, so a row is written again only a few times in its life. Files
/// up to `spared_sequence_number` stay unless they are very many: a table that is made from this
/// one has seen them, and would otherwise have to compare all their rows.
Result<void> CompactStep(const step::Context& context, const lake::TablePtr& table,
                         int64_t spared_sequence_number, Budget& budget);

/// Leaves the table as well laid out as it can be: packed, ordered, under its declared
/// partitioning, with no deleted rows, few manifests and fresh indexes. It changes no row, and
/// commits nothing if there is nothing to do.
Result<void> Optimize(const step::Context& context, const lake::TableName& name);

}  // namespace podium::upkeep
