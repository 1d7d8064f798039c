#pragma once

// The text of podium.yaml and the models, and errors that point into it.

#include <string>
#include <string_view>

#include "base/result.h"
#include "project/spec.h"

namespace podium::project {

inline constexpr const char* kProjectFile = "podium.yaml";

/// The place of a byte in `sql`.
Place PlaceIn(const Sql& sql, size_t offset);

/// A UTF-8 file of the project, without its byte order mark, with `\n` between lines.
Result<std::string> ReadSource(const std::string& folder, const std::string& file);

/// Replaces `${NAME}` and `${NAME:-default}` from the environment, and `$${` with `${`.
/// `start` is where `text` begins.
Result<std::string> ExpandVariables(std::string_view text, const Place& start);

}  // namespace podium::project
