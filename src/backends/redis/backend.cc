#include "backends/redis/backend.h"

namespace podium::redis {

void Register() {}

}  // namespace podium::redis
