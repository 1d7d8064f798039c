#pragma once

// A table's own `retain` drops rows that must still beat a late duplicate and link their device.
// So its state has a row of kind `key` for each row that stands, whether or not the table shows it.

#include <string>

#include "base/result.h"
#include "stages/silver/workspace.h"

namespace podium::silver {

/// Stages `resolution.standing` in place of the state's rows of their keys. Gives a relation of the
/// rows that so leave the state.
Result<std::string> RecordStandingKeys(Workspace& work, const Resolution& resolution);

}  // namespace podium::silver
