#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace podium {

/// Lends each thread an object of its own, making more as needed. Thread-safe.
template <typename T>
class Pool {
 public:
  /// Returns the object to the pool when it goes out of scope.
  using Loan = std::unique_ptr<T, std::function<void(T*)>>;

  explicit Pool(std::function<std::unique_ptr<T>()> make) : make_(std::move(make)) {}

  Loan Borrow() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) idle_.push_back(all_.emplace_back(make_()).get());
    T* item = idle_.back();
    idle_.pop_back();
    return Loan(item, [this](T* returned) {
      const std::scoped_lock relock(mutex_);
      idle_.push_back(returned);
    });
  }

  /// Only while nothing is on loan.
  [[nodiscard]] const std::vector<std::unique_ptr<T>>& all() const { return all_; }

 private:
  std::function<std::unique_ptr<T>()> make_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> all_;
  std::vector<T*> idle_;
};

}  // namespace podium
