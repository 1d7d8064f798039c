#pragma once

#include <string_view>

namespace podium::files {

enum class JsonShape {
  kNotJson,
  kLines,     ///< One record on each line.
  kDocument,  ///< Arrays of records, or objects laid out in any way.
};

/// Judges by many lines, so that a broken one, even the first, does not decide.
JsonShape DetectJsonShape(std::string_view sample);

}  // namespace podium::files
