#pragma once

// A source's `exclude`, as it applies to the files in its ledger. `ExcludedSql` applies it to rows.

#include <string>

#include "project/spec.h"
#include "stages/bronze/files/ledger.h"

namespace podium::bronze {

/// Whether it covers the rows whose `_source_file` is `name`.
bool IsNameExcluded(const project::BronzeSpec& source, const std::string& name);

/// Whether it names the first and the last batch that the file gave rows to.
bool AreBatchesExcluded(const project::BronzeSpec& source, const LedgerEntry& entry);

/// A name of the file, now or earlier, that it covers; empty if there is none. A wildcard does not
/// count for a name that the file has only been moved to: `*.gz` is not meant for what was read
/// before it was compressed.
std::string ExcludedName(const project::BronzeSpec& source, const LedgerEntry& entry);

}  // namespace podium::bronze
