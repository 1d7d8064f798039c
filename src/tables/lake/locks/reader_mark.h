#pragma once

// How a process that reads a lake keeps its files from being cleaned away. The mark is a shared
// lock on the lake's folder, at an offset that is the time when reading began. No one ever takes
// the opposite lock, so it makes no one wait, and it dies with its process.

#include <optional>
#include <string>

#include "base/time.h"
#include "io/storage/descriptor.h"

namespace podium::lake {

/// The mark lasts until the descriptor is closed. There is none if the folder cannot be locked.
storage::Descriptor MarkReader(const std::string& folder);

/// When the longest-running reader began, leaving out those that began before `horizon`.
std::optional<Micros> OldestReader(const std::string& folder, Micros horizon);

}  // namespace podium::lake
