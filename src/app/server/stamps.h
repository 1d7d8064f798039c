#pragma once

// Cheap signs of change, which spare an idle server from opening its lake.

#include <cstdint>
#include <string>

#include "project/project.h"

namespace podium::server {

/// Differs once podium.yaml or a model does.
uint64_t ProjectStamp(const std::string& folder);

/// Differs once a source's files do.
uint64_t FilesStamp(const project::Settings& settings, const project::BronzeSpec& source);

}  // namespace podium::server
