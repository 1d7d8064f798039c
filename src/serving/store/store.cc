#include "serving/store/store.h"

#include "backends/redis/redis_store.h"
#include "base/text.h"

namespace podium::serving {

Result<std::unique_ptr<Store>> OpenStore(const std::string& url, const std::string& environment) {
  if (url.empty()) return MakeMemoryStore();
  RedisAddress address = PODIUM_TRY(ParseRedisUrl(url));
  if (!environment.empty()) address.prefix += ":env:" + environment;
  return MakeRedisStore(std::move(address));
}

std::unexpected<Error> NoSuchSpace(const std::string& space) {
  return Fail(Code::kNotFound, Format("the online store does not hold `{}` now", space),
              "`podium serve` or `podium run` fills it");
}

std::unexpected<Error> Outclaimed(const std::string& space) {
  return Fail(Code::kConflict,
              Format("`{}` in the online store has another writer, or has lost writes", space),
              "the next sync mends it; let one `podium serve` write it, and make the others "
              "`--read-only`");
}

}  // namespace podium::serving
