#pragma once

// A bronze table whose source is an outside Iceberg, Delta or Hudi table.

#include "base/result.h"
#include "stages/bronze/erased/admission.h"
#include "stages/step/context.h"
#include "stages/step/outcome.h"

namespace podium::bronze {

/// What `IngestTable` would do. Writes nothing.
Result<step::Work> PlanTableIngest(const step::Context& context, const project::BronzeSpec& source);

/// Appends, as one batch, the rows that the source has gained since the last; an update is one of
/// those. With `deletes`, the rows that it has lost come first, marked `"_deleted": true`.
Result<void> IngestTable(const step::Context& context, const project::BronzeSpec& source,
                         const Admission& admission, step::Outcome& outcome);

}  // namespace podium::bronze
