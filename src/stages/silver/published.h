#pragma once

// What Podium last published of a silver table, whatever other engines have done to it since.

#include <optional>

#include "base/result.h"
#include "stages/step/checkpoint.h"

namespace podium::silver {

struct Published {
  lake::TablePtr table;
  lake::TablePtr quarantine;
  lake::TablePtr state;  ///< Null if it has none.
  /// False if another engine changed one of them, and the snapshot from before has expired. That
  /// table is then given as it is now.
  bool is_intact = true;
};

/// The checkpoint that Podium last committed. Nothing if no trace of it is left.
std::optional<step::Checkpoint> LastCheckpoint(const lake::Table& table);

/// `checkpoint` is the table's last.
Result<Published> FindPublished(lake::Lake& lake, const lake::TableName& table,
                                const step::Checkpoint& checkpoint);

/// Stages the checkpoint. If the source drops records, a table property holds it too, since another
/// engine may expire every snapshot that Podium made.
void RecordCheckpoint(lake::TableWriter& table, const step::Checkpoint& checkpoint);

}  // namespace podium::silver
