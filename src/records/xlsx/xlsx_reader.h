#pragma once

#include <memory>
#include <string>

#include "records/reader.h"

namespace podium::records {

/// Each row of one sheet is a record: a JSON object of strings.
Result<std::unique_ptr<Reader>> OpenXlsx(const std::string& path, const ReadOptions& options);

}  // namespace podium::records
