#include "base/hash.h"

#include <xxhash.h>

#include "base/text.h"

namespace podium {

uint64_t Hash64(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::string HashHex(std::string_view bytes) { return Format("{:016x}", Hash64(bytes)); }

}  // namespace podium
