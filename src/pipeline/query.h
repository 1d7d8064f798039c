#pragma once

#include <string>

#include "base/result.h"
#include "pipeline/session.h"

namespace podium::pipeline {

/// Makes the tables and views that `sql` names known to the session's engine: all of them, if it
/// is not a plain SELECT. A name that is none of them is an error that suggests the nearest.
Result<void> ExposeTablesFor(Session& session, const std::string& sql);

/// Makes one table or view known.
Result<void> ExposeTable(Session& session, const lake::TableName& name);

}  // namespace podium::pipeline
