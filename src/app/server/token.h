#pragma once

#include <string>

#include "base/result.h"

namespace podium::server {

/// The token of the project in `folder`, which is never empty: `PODIUM_TOKEN`, or else the one in
/// `.podium/token`. That is made at the first call, and processes that call at once get the same.
Result<std::string> TokenOf(const std::string& folder);

}  // namespace podium::server
