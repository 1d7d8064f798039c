#pragma once

#include <string>

#include "base/result.h"
#include "io/sql/engine.h"

namespace podium::sql {

/// Loads an extension that was installed with DuckDB's library, unless it is loaded. Packaged
/// extensions are unsigned; after this one, the engine accepts no other. Any thread may call it.
Result<void> LoadExtension(Engine& engine, const std::string& name);

}  // namespace podium::sql
