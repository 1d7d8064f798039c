#include "base/bounded_cache.h"

#include <set>

namespace podium {
namespace {

struct CacheList {
  std::mutex mutex;
  std::set<Cache*> caches;
};

CacheList& AllCaches() {
  static CacheList list;
  return list;
}

}  // namespace

void Cache::ClearAll() {
  const std::scoped_lock lock(AllCaches().mutex);
  for (Cache* cache : AllCaches().caches) cache->Clear();
}

void Cache::Enlist() {
  const std::scoped_lock lock(AllCaches().mutex);
  AllCaches().caches.insert(this);
}

void Cache::Delist() {
  const std::scoped_lock lock(AllCaches().mutex);
  AllCaches().caches.erase(this);
}

}  // namespace podium
