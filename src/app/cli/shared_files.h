#pragma once

#include <span>

#include "base/embedded_file.h"

namespace podium::cli {

/// The files under share/. cmake/embed.cmake defines it.
std::span<const EmbeddedFile> SharedFiles();

}  // namespace podium::cli
