#pragma once

#include <functional>

#include "base/time.h"

namespace podium::serving {

/// Any thread may call it.
using Clock = std::function<Micros()>;

}  // namespace podium::serving
