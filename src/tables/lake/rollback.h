#pragma once

#include <cstdint>
#include <optional>

#include "base/result.h"
#include "tables/lake/lake.h"

namespace podium::lake {

inline constexpr const char* kHeldProperty = "podium.held-at";

/// The snapshot that the table was rolled back to, for as long as runs must leave it alone.
std::optional<int64_t> HeldAt(const Table& table);

inline bool IsHeld(const Table& table) { return HeldAt(table).has_value(); }

/// A snapshot with no new files, which says of its rows what `rows` says.
iceberg::TableChange Restate(const Table& table, const Table& rows, const std::string& reason);

/// The change that gives a table the rows, columns, version and progress of one of its snapshots
/// again, and holds it. No file is written, and later snapshots stay readable.
iceberg::TableChange RollBack(const Table& table, const iceberg::Snapshot& target);

/// The change that ends a hold.
iceberg::TableChange Release(const Table& table);

}  // namespace podium::lake
