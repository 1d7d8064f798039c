#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "tables/iceberg/data_file.h"

namespace podium::iceberg {

struct PuffinFile {
  DataFile description;  ///< Complete but for its path.
  std::string bytes;
};

/// A Puffin file whose one blob is the deletion vector that takes `deleted_rows` out of `target`.
PuffinFile WrapDeletionVector(std::string_view blob, int64_t deleted_rows, const DataFile& target);

/// The blob that `vector` describes, within the bytes of its Puffin file.
Result<std::string_view> UnwrapDeletionVector(std::string_view bytes, const DataFile& vector);

}  // namespace podium::iceberg
