#pragma once

#include <string>
#include <vector>

#include "stages/bronze/files/source_files.h"

namespace podium::bronze {

/// The objects that an `s3://` glob matches, by the rules of `ListFiles`. Each is named by its URL.
Result<std::vector<SourceFile>> ListS3Files(const std::string& lake, const std::string& glob);

/// Whether a wildcard passes over a file or folder of this name.
bool IsLeftover(std::string_view name);

}  // namespace podium::bronze
