#pragma once

#include <cstdint>
#include <string>

namespace podium {

/// From the operating system, so that two processes never share a sequence. Thread-safe.
uint64_t RandomBits();

/// A version 4 UUID in its usual spelling.
std::string RandomUuid();

/// Sleeps after a request's failed `attempt`, counted from 1: up to 50 ms at first, doubling to
/// 3.2 s. The length is random, so that rival clients fall out of step.
void PauseBeforeRetry(int attempt);

}  // namespace podium
