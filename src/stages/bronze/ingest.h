#pragma once

#include <set>
#include <string>

#include "base/result.h"
#include "stages/bronze/erased/admission.h"
#include "stages/step/context.h"
#include "stages/step/outcome.h"

namespace podium::bronze {

/// What `Ingest` would do. Writes nothing, and asks no stream's server.
Result<step::Work> PlanIngest(const step::Context& context, const project::BronzeSpec& source);

/// Appends as one batch the records of sealed log files, which it then removes, of topics, and of
/// new and grown files. A file that cannot be read adds nothing, stays for the next run, and goes
/// into `outcome.problems`.
/// Files whose absolute paths are in `mark_read` enter the ledger without adding rows.
Result<void> Ingest(const step::Context& context, const project::BronzeSpec& source,
                    const std::set<std::string>& mark_read, const Admission::UsersOf& users_of,
                    step::Outcome& outcome);
inline Result<void> Ingest(const step::Context& context, const project::BronzeSpec& source,
                           const std::set<std::string>& mark_read, step::Outcome& outcome) {
  return Ingest(context, source, mark_read, context.users_of, outcome);
}

}  // namespace podium::bronze
