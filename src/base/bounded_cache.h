#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

namespace podium {

/// Something that a process remembers, and could do without.
class Cache {
 public:
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;

  /// Empties every cache of the process, so that none outlasts an erasure.
  static void ClearAll();

 protected:
  Cache() = default;
  ~Cache() = default;

  /// `ClearAll` reaches it between these two calls.
  void Enlist();
  void Delist();

 private:
  virtual void Clear() = 0;
};

/// Immutable values by key. Those that were used longest ago make room. Thread-safe.
template <typename T>
class BoundedCache final : public Cache {
 public:
  explicit BoundedCache(int64_t most_bytes) : room_(most_bytes) { Enlist(); }
  ~BoundedCache() { Delist(); }

  /// Null if there is none.
  std::shared_ptr<const T> Find(std::string_view key) {
    const std::scoped_lock lock(mutex_);
    const auto found = places_.find(key);
    if (found == places_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->value;
  }

  /// `bytes` is about how much memory the value takes.
  void Add(std::string key, std::shared_ptr<const T> value, int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (places_.contains(key)) return;
    bytes += std::ssize(key) + kBytesPerEntry;
    entries_.push_front({std::move(key), std::move(value), bytes});
    places_[entries_.front().key] = entries_.begin();
    for (room_ -= bytes; room_ < 0; entries_.pop_back()) {
      room_ += entries_.back().bytes;
      places_.erase(entries_.back().key);
    }
  }

 private:
  static constexpr int64_t kBytesPerEntry = 200;

  struct Entry {
    std::string key;
    std::shared_ptr<const T> value;
    int64_t bytes;
  };

  void Clear() override {
    const std::scoped_lock lock(mutex_);
    for (const Entry& entry : entries_) room_ += entry.bytes;
    places_.clear();
    entries_.clear();
  }

  std::mutex mutex_;
  int64_t room_;
  std::list<Entry> entries_;  ///< The most recently used first.
  std::unordered_map<std::string_view, typename std::list<Entry>::iterator> places_;
};

}  // namespace podium
