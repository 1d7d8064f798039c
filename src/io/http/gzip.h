#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace podium::http {

/// Unpacks gzip or zlib. kUnsupported once it passes `most_bytes`, and kCorrupt if it is broken.
Result<std::string> Gunzip(std::string_view packed, size_t most_bytes);

}  // namespace podium::http
