#pragma once

#include <string>
#include <vector>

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
/// Files whose absolute paths are in `context.mark_read` enter the ledger without adding rows.
Result<void> Ingest(const step::Context& context, const project::BronzeSpec& source,
                    const Admission::UsersOf& users_of, step::Outcome& outcome);

/// One kNotFound for each of the source's globs whose folder, or only file, is missing though
/// files were read from there; or for every glob, if files were read and none of them is left.
/// A source that never had files, or whose folder was only emptied, gives none.
Result<std::vector<Error>> FindVanishedFolders(lake::Lake& lake, const project::Settings& settings,
                                               const project::BronzeSpec& source);

/// Where the collector logs a bronze table's records.
std::string LogFolder(const project::Settings& settings, const project::TableName& table);

/// An error if records were collected for a table that has since been renamed or removed.
Result<void> CheckEachLogHasATable(const project::Project& project);

}  // namespace podium::bronze
