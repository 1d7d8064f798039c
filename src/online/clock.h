#pragma once

#include <functional>

#include "base/time.h"

namespace podium::online {

/// Any thread may call it.
using Clock = std::function<Micros()>;

}  // namespace podium::online
