#pragma once

// A server whose clock is frozen shares it with the runs that borrow its lock, as the text of the
// file of `TurnFlags`.

#include <optional>
#include <string>

#include "base/time.h"

namespace podium::lake {

/// For the server, while it holds the lock in `folder`.
void ShareServerClock(const std::string& folder, std::optional<Micros> frozen);

/// Nothing unless a server is running, with a frozen clock.
std::optional<Micros> FrozenServerClock(const std::string& folder);

}  // namespace podium::lake
