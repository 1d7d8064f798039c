#pragma once

#include <span>

#include "base/embedded_file.h"

namespace podium::init {

/// The files under templates/, in order of path. cmake/embed.cmake defines it.
std::span<const EmbeddedFile> TemplateFiles();

}  // namespace podium::init
