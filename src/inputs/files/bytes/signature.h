#pragma once

#include <string_view>

#include "base/result.h"

namespace podium::files {

enum class Container { kText, kParquet, kZip };

/// Enough of a file's start for `DetectContainer`.
inline constexpr size_t kSignatureBytes = 16;

/// Fails, saying what to do, for well-known kinds of file that cannot be read as records.
Result<Container> DetectContainer(std::string_view head);

/// Fails if decoded text, which is not JSON, is markup or binary data rather than a table.
Result<void> CheckIsPlainText(std::string_view sample);

}  // namespace podium::files
