#pragma once

#include <string_view>

namespace podium {

/// The release that this program is, such as `0.1.0`. CMakeLists.txt states it.
std::string_view Version();

}  // namespace podium
