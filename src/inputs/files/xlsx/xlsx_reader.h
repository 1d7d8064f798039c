#pragma once

#include <memory>
#include <string>

#include "inputs/files/reader.h"

namespace podium::files {

/// Each row of one sheet is a record: a JSON object of strings.
Result<std::unique_ptr<Reader>> OpenXlsx(const std::string& path, const ReadOptions& options);

}  // namespace podium::files
