#pragma once

#include <string>

#include "io/http/routes.h"

namespace podium::console {

/// Serves the console at `/`, as one file that needs no token.
void AddPage(http::Routes& routes);

/// Opens the console of the server at `url`, signed in. The token follows the `#`, which a browser
/// sends to no one.
std::string SignInLink(const std::string& url, const std::string& token);

}  // namespace podium::console
