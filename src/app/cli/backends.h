#pragma once

namespace podium::cli {

/// Call it once, before anything opens a project.
void RegisterBackends();

}  // namespace podium::cli
