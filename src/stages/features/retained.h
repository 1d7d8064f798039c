#pragma once

// Which values can still be computed for an earlier time, once `retain` has dropped rows.

#include <map>
#include <optional>
#include <string>

#include "base/result.h"
#include "stages/features/plan.h"

namespace podium::features {

/// The time before which a table has lost rows to its `retain`; nothing if it has lost none.
Result<std::optional<Micros>> RowsKeptFrom(const step::Context& context,
                                           const lake::TableName& name);

/// Likewise for the versions of an origin with history, leaving its own `origins` aside.
Result<std::optional<Micros>> VersionsKeptFrom(const step::Context& context, const Origin& origin);

/// The columns that are null in a group's snapshots, since they need rows that have been dropped.
class UnknownValues {
 public:
  /// For the snapshots from `first_day` on.
  static Result<UnknownValues> Find(const step::Context& context, const Plan& plan,
                                    int64_t first_day);

  /// The plan's entity and values as a select list, for a snapshot whose time is the SQL `at`.
  [[nodiscard]] std::string Mask(const Plan& plan, const std::string& at) const;

  /// It changes whenever other values are unknown, and is empty if none are.
  [[nodiscard]] std::string Fingerprint() const;

  /// Names them, for the user; empty if there are none.
  [[nodiscard]] std::string Note() const;

 private:
  std::map<std::string, Micros> known_from_;  ///< By column: a midnight, or `kNever`.
};

}  // namespace podium::features
