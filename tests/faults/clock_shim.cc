// Preloaded into `podium`, this sets its wall clock ahead by SHIM_SECONDS_AHEAD.

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>

// NOLINTNEXTLINE(readability-identifier-naming): the C library's own name.
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const int result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  const char* ahead = std::getenv("SHIM_SECONDS_AHEAD");
  if (result == 0 && clock == CLOCK_REALTIME && ahead != nullptr) {
    time->tv_sec += std::strtol(ahead, nullptr, 10);
  }
  return result;
}
