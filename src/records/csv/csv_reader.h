#pragma once

#include <memory>

#include "records/csv/layout.h"
#include "records/reader.h"

namespace podium::records {

/// Each row of a delimited file is a record: a JSON object, or its own text with a problem.
Result<std::unique_ptr<Reader>> OpenCsv(const TextFile& file, const CsvLayout& layout,
                                        const ReadOptions& options);

}  // namespace podium::records
