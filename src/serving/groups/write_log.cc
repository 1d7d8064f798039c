#include "serving/groups/write_log.h"

#include <algorithm>
#include <utility>

#include "serving/store/layout.h"

namespace podium::serving {

void WriteLog::Add(Keys keys) {
  const std::scoped_lock lock(mutex_);
  if (!keys || first_ < 0) {
    // The gap leaves every cursor behind.
    first_ += std::ssize(keys_) + 1;
    keys_.clear();
    return;
  }
  std::ranges::move(*keys, std::back_inserter(keys_));
  for (; keys_.size() > kMostLoggedWrites; ++first_) keys_.pop_front();
}

WriteLog::Keys WriteLog::Read(Cursor& cursor) const {
  std::unique_lock lock(mutex_);
  const int64_t next = std::exchange(cursor.next, first_ + std::ssize(keys_));
  if (first_ < 0 || next < first_) return std::nullopt;
  std::vector<std::string> keys(keys_.begin() + (next - first_), keys_.end());
  lock.unlock();
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  return keys;
}

}  // namespace podium::serving
