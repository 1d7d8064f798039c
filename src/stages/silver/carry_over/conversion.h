#pragma once

// What an edit of a table's definition makes of rows whose records are gone.

#include <string>
#include <vector>

#include "base/result.h"
#include "stages/silver/plan.h"

namespace podium::silver {

/// Values that the edit would lose for good, or that only the records could give.
struct ValueLoss {
  std::string rows;  ///< A predicate on rows with the earlier fields: those that it concerns.
  std::string what;
  std::string hint;
};

struct Conversion {
  /// A select list over a row with the earlier fields, which gives the later ones.
  std::vector<std::string> fields;
  /// A predicate on such a row: whether its values are the same in their new types.
  std::string fits = "true";
  /// The later definition, with only those `sql` columns and rules that need no record.
  project::SilverSpec rules;
  /// The new columns that stay null, though the records may have had values for them.
  std::vector<std::string> unknown;
  std::vector<ValueLoss> losses;
};

/// `seen` are the fields that `earlier` left unread, and that those records may have had. An error
/// says why the rows cannot be carried at all.
Result<Conversion> PlanConversion(sql::Engine& engine, const Plan& earlier, const Plan& later,
                                  const UnreadFields& seen);

}  // namespace podium::silver
