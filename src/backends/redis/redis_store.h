#pragma once

#include "backends/redis/redis_address.h"
#include "serving/store/store.h"

namespace podium::serving {

/// Each space is one hash, `PREFIX:space:NAME`, which holds its claim too, so that a flush or an
/// eviction takes both. The set `PREFIX:spaces` names them.
std::unique_ptr<Store> MakeRedisStore(RedisAddress address);

}  // namespace podium::serving
