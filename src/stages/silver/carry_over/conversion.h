#pragma once

// What an edit of a table's definition makes of rows whose records are gone.

#include <string>
#include <vector>

#include "base/result.h"
#include "stages/silver/judge/new_fields.h"
#include "stages/silver/plan.h"

namespace podium::silver {

struct Conversion {
  /// A select list over a row with the earlier fields, which gives the later ones.
  std::string fields;
  /// A predicate on such a row: whether its values are the same in their new types.
  std::string fits = "true";
  /// The later definition, with only those `sql` columns and rules that need no record.
  project::SilverSpec rules;
  /// The new columns that stay null, though the records may have had values for them.
  std::vector<std::string> unknown;
};

/// `seen` are the fields that `earlier` left unread. An error says what only the records could
/// tell.
Result<Conversion> PlanConversion(sql::Engine& engine, const Plan& earlier, const Plan& later,
                                  const UnreadFields& seen);

}  // namespace podium::silver
