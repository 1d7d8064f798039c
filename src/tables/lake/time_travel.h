#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "base/result.h"
#include "base/time.h"
#include "tables/lake/lake.h"
#include "tables/lake/table.h"

namespace podium::lake {

/// The snapshot that was current at `time`, by the clock of the machine that committed it.
Result<const iceberg::Snapshot*> SnapshotAt(const Table& table, Micros time);

/// The table as `snapshot` left it, with the columns that it had then. Only for reading.
TablePtr AtSnapshot(const Table& table, const iceberg::Snapshot* snapshot);

/// Which version of a table to read.
struct Moment {
  enum class Kind { kNow, kSnapshot, kTime };

  Kind kind = Kind::kNow;
  int64_t value = 0;  ///< A snapshot's id, or an instant.

  /// Reads a snapshot's id or an ISO 8601 time.
  static Result<Moment> Parse(const std::string& text);

  /// Null only for the present of a table that has no snapshot.
  [[nodiscard]] Result<const iceberg::Snapshot*> In(const Table& table) const;

  auto operator<=>(const Moment&) const = default;
};

}  // namespace podium::lake
