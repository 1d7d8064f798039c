#pragma once

#include "serving/store/store.h"

namespace podium::serving {

/// A store in memory that may lack `Keys`, and that fails every `Put` from some point on, after
/// half of its records.
class TestStore : public Store {
 public:
  explicit TestStore(Traits traits = {.lists_keys = true}) : Store(std::move(traits)) {}

  [[nodiscard]] int64_t epoch() const override { return 1 + restarts; }

  Result<std::vector<Record>> Get(const std::string& space, std::span<const std::string_view> keys,
                                  const Lease* lease) override {
    return store_->Get(space, keys, lease);
  }
  Result<void> Acquire(const std::string& space, const Lease& lease) override {
    return store_->Acquire(space, lease);
  }
  Result<void> Put(const std::string& space, const Lease& lease,
                   std::vector<Change> changes) override {
    if (puts_left-- > 0) return store_->Put(space, lease, std::move(changes));
    changes.erase(changes.begin(), changes.end() - (std::ssize(changes) / 2));
    PODIUM_TRY(store_->Put(space, lease, std::move(changes)));
    return Fail(Code::kIo, "down");
  }
  Result<std::vector<std::string>> Keys(const std::string& space) override {
    return traits().lists_keys ? store_->Keys(space) : Store::Keys(space);
  }
  Result<std::vector<std::string>> Spaces() override { return store_->Spaces(); }
  Result<void> Drop(const std::string& space) override { return store_->Drop(space); }

  int puts_left = INT32_MAX;
  int restarts = 0;

 private:
  std::unique_ptr<Store> store_ = MakeMemoryStore();
};

}  // namespace podium::serving
