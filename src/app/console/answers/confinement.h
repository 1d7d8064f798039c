#pragma once

// Two walls around a user's SQL. Either alone keeps it from files and the network.

#include <string>

#include "base/result.h"
#include "operations/run/session.h"

namespace podium::console {

/// Passes one SELECT that names only the lake's tables and views, and calls nothing that reads a
/// file, an address, a setting or a secret. It only parses the query.
Result<void> Vet(const operations::Session& session, const std::string& sql);

/// For the rest of its life, the session's engine opens no file outside the folders of the tables
/// that `sql` spells, loads no extension, and changes no setting.
Result<void> Confine(operations::Session& session, const std::string& sql);

}  // namespace podium::console
