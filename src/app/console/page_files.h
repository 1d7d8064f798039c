#pragma once

#include <span>

#include "base/embedded_file.h"

namespace podium::console {

/// What web/build.mjs wrote: `index.html` and `policy`. cmake/embed.cmake defines it.
std::span<const EmbeddedFile> PageFiles();

}  // namespace podium::console
