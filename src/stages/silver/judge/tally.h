#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/result.h"
#include "stages/silver/plan.h"

namespace podium::silver {

/// Counts of the judged rows, before any loses its key. Steps go by them to skip statements.
struct Tally {
  int64_t rows = 0;
  int64_t kept = 0;
  int64_t deletes = 0;
  int64_t filtered = 0;
  int64_t quarantined = 0;
  /// False if no two valid rows have one key.
  bool may_repeat_keys = true;
  /// By the name of each column that is read from the source: the kept rows that have a value.
  std::map<std::string, int64_t> filled;

  [[nodiscard]] int64_t valid() const { return rows - filtered - quarantined; }

  /// `judged` has `rows` rows.
  static Result<Tally> Of(sql::Engine& engine, const Plan& plan, const sql::Relation& judged,
                          int64_t rows);
};

}  // namespace podium::silver
