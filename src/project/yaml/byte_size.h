#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/result.h"

namespace podium::project {

struct Yaml;

/// Reads `2GB` or `512MiB`.
std::optional<int64_t> ParseBytes(std::string_view text);

Result<int64_t> BytesOf(const Yaml& value);

}  // namespace podium::project
