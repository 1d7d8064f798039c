#pragma once

// A table whose source drops rows records the definition that its rows were made by. A replay then
// knows which stored rows bronze can still give, and what an edit means for the others.

#include <optional>
#include <string>

#include "base/result.h"
#include "stages/silver/judge/new_fields.h"
#include "stages/silver/plan.h"
#include "stages/step/context.h"

namespace podium::silver {

/// What decides a table's rows before enrichment. Of `enrich` it has only the names of the copies.
struct Definition {
  project::SilverSpec spec;
  project::BronzeSpec source;
};

/// The entry of a table's progress that holds `DefinitionText`.
inline constexpr const char* kDefinitionTextKey = "definition-text";

std::string DefinitionText(const Plan& plan);

/// The definition of the rows of `table`, whose progress is `done`. Where none is recorded, it is
/// `plan`'s without the edits that a new field calls for, if that has the recorded fingerprint.
Result<std::optional<Definition>> EarlierDefinition(const step::Context& context, const Plan& plan,
                                                    const lake::Table& table,
                                                    const lake::Progress& done);

}  // namespace podium::silver
