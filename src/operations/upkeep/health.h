#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "stages/step/context.h"

namespace podium::upkeep {

/// Something about a table that could be better.
struct Ailment {
  std::string kind;  ///< Such as `freshness`, `check` or `small_files`.
  bool breaks_promise = false;
  std::string detail;
  std::string fix;  ///< A command.
  int penalty = 0;  ///< Off the score.
};

struct LastCheck {
  std::string name;
  std::string status;
  std::string detail;
  std::optional<Micros> clock;
};

struct TableHealth {
  lake::TableName name;
  std::string owner;

  int64_t rows = 0;
  int64_t data_files = 0;
  int64_t small_files = 0;  ///< Those that could be packed with another of their partition.
  int64_t delete_files = 0;
  double delete_ratio = 0;  ///< The share of stored rows that are deleted.
  int64_t snapshots = 0;
  int64_t partitions = 0;
  double skew = 1;  ///< The largest partition's rows over the median's.
  int64_t live_bytes = 0;
  int64_t stored_bytes = 0;  ///< With old snapshots, metadata and orphans.
  double monthly_cost = 0;   ///< In dollars.

  std::optional<Micros> age;  ///< Of its newest data.
  std::optional<Micros> promised_age;
  std::vector<LastCheck> checks;

  std::vector<Ailment> findings;

  /// From 0 to 100.
  [[nodiscard]] int Score() const;
  [[nodiscard]] bool BreaksPromise() const;
};

/// Fills in what the table's files show. `operations::Health` adds its promises.
Result<void> ExamineStorage(const step::Context& context, const lake::Table& table,
                            TableHealth& health);

}  // namespace podium::upkeep
