#pragma once

#include <cstdint>
#include <string>

namespace podium {

/// From the operating system, so that two processes never share a sequence. Thread-safe.
uint64_t RandomBits();

/// A version 4 UUID in its usual spelling.
std::string RandomUuid();

}  // namespace podium
