#pragma once

// What the proof knows of a plan step's rows.
//
// Each row that is made from the input belongs to one part, which is a day or a value of the grain,
// and the rows of a part depend only on the input's rows of that part. A column carries the grain
// if its own day or value names the row's part. Rows that are not made from the input may be
// counted to any part.

#include <expected>
#include <optional>
#include <vector>

#include "stages/models/locality.h"
#include "tables/iceberg/json.h"

namespace podium::models::locality {

enum class Role {
  kNone,
  kCarrier,
  /// After a full join: a carrier of one side, which is null where only the other side has a row.
  kLeftHalf,
  kRightHalf,
};

struct Lineage {
  bool reads_input = false;
  std::vector<Role> columns;

  static Lineage Constant(size_t width) { return {false, std::vector(width, Role::kNone)}; }

  [[nodiscard]] bool Carries(size_t column) const {
    return column < columns.size() && columns[column] == Role::kCarrier;
  }

  void AddColumns(size_t count) { columns.insert(columns.end(), count, Role::kNone); }
};

/// Why the proof fails, for a person. The word GRAIN stands for the day or the key.
using Obstacle = const char*;
inline constexpr Obstacle kUnknownStep = "Podium cannot follow a step of its plan";

using Proof = std::expected<Lineage, Obstacle>;

/// The column whose day or value `expression` is known to keep.
std::optional<size_t> SourceColumn(const iceberg::Json& expression, Grain::Kind kind);

/// Whether `expression` carries the grain of `rows`.
bool Carries(const iceberg::Json& expression, const Lineage& rows, Grain::Kind kind);

}  // namespace podium::models::locality
