#pragma once

#include <memory>

#include "inputs/files/csv/layout.h"
#include "inputs/files/reader.h"

namespace podium::files {

/// Each row of a delimited file is a record: a JSON object, or its own text with a problem.
Result<std::unique_ptr<Reader>> OpenCsv(const TextFile& file, const CsvLayout& layout,
                                        const ReadOptions& options);

}  // namespace podium::files
