#pragma once

#include <memory>

#include "inputs/files/reader.h"
#include "inputs/files/text/text_file.h"

namespace podium::files {

/// Each line that is not blank is a record. Nothing is parsed.
Result<std::unique_ptr<Reader>> OpenJsonLines(const TextFile& file, const ReadOptions& options);

/// Each top-level object, or each element of a top-level array, is a record. With `records_at`,
/// each element of the array at that path in each top-level object is.
Result<std::unique_ptr<Reader>> OpenJsonDocument(const TextFile& file, const ReadOptions& options);

}  // namespace podium::files
