#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace podium::storage {

/// Replaces a small file atomically and durably. From its first byte, only its owner can read it.
Result<void> WritePrivateFile(const std::string& path, std::string_view bytes);

}  // namespace podium::storage
