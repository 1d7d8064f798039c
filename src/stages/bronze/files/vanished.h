#pragma once

#include <vector>

#include "base/result.h"
#include "project/project.h"
#include "tables/lake/lake.h"

namespace podium::bronze {

/// One kNotFound for each of the source's globs whose folder, or only file, is missing though
/// files were read from there; or for every glob, if files were read and none of them is left.
/// A source that never had files, or whose folder was only emptied, gives none.
Result<std::vector<Error>> FindVanishedFolders(lake::Lake& lake, const project::Settings& settings,
                                               const project::BronzeSpec& source);

}  // namespace podium::bronze
