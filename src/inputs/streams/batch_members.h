#pragma once

#include <string_view>
#include <vector>

namespace podium::streams {

/// The members of a body's list `batch`, told apart by quotes and brackets alone, so that they need
/// not be valid JSON. None if there is no such list, or it does not end.
std::vector<std::string_view> SplitBatch(std::string_view body);

}  // namespace podium::streams
