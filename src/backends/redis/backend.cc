#include "backends/redis/backend.h"

#include "backends/redis/redis_store.h"

namespace podium::redis {

void Register() {
  for (const char* scheme : {"redis", "rediss"}) serving::StoreBackends().Add(scheme, Open);
}

}  // namespace podium::redis
