#pragma once

#include <span>

#include "base/embedded_file.h"

namespace podium::spark {

/// The Python package in podium_spark/. cmake/embed.cmake defines it.
std::span<const EmbeddedFile> DriverFiles();

}  // namespace podium::spark
