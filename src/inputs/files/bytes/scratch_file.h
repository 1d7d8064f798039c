#pragma once

#include <memory>
#include <string>

#include "base/result.h"
#include "inputs/files/bytes/byte_stream.h"
#include "io/storage/scratch_folder.h"

namespace podium::files {

/// Copies the rest of `content` into a new file in `folder`, which is removed with the result.
Result<std::unique_ptr<storage::ScratchFolder>> CopyToScratch(const std::string& folder,
                                                              ByteStream& content);

}  // namespace podium::files
