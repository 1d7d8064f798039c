#include "base/random.h"

#include <unistd.h>

#include <algorithm>

#include "base/result.h"
#include "base/text.h"

namespace podium {

uint64_t RandomBits() {
  uint64_t bits = 0;
  const int status = getentropy(&bits, sizeof bits);
  PODIUM_CHECK(status == 0);
  return bits;
}

std::string RandomUuid() {
  const uint64_t high = RandomBits();
  const uint64_t low = RandomBits();
  return Format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32, (high >> 16) & 0xFFFF,
                high & 0xFFF, 0x8000 | (low >> 50), low & 0xFFFF'FFFF'FFFF);
}

void PauseBeforeRetry(int attempt) {
  const uint64_t half = uint64_t{25'000} << std::min(attempt - 1, 6);
  usleep(half + (RandomBits() % half));
}

}  // namespace podium
