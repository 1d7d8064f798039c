#include <map>
#include <mutex>
#include <ranges>

#include "serving/store/store.h"
#include "serving/store/text_map.h"

namespace podium::serving {
namespace {

class MemoryStore : public Store {
 public:
  MemoryStore() : Store({.lists_keys = true}) {}

  Result<std::vector<Record>> Get(const std::string& name, std::span<const std::string_view> keys,
                                  const Lease* lease) override {
    const Result<std::shared_ptr<Space>> space = Find(name);
    if (lease == nullptr)
      return space ? FindAll((*space)->records, keys) : std::vector<Record>(keys.size());
    const std::scoped_lock lock(PODIUM_TRY(space)->writing);
    if ((*space)->lease.writer != lease->writer) return LeaseLost(name);
    return FindAll((*space)->records, keys);
  }

  Result<void> Acquire(const std::string& name, const Lease& lease) override {
    std::shared_ptr<Space> space = std::make_shared<Space>();
    {
      const std::scoped_lock lock(mutex_);
      space = spaces_.try_emplace(name, space).first->second;
    }
    const std::scoped_lock lock(space->writing);
    if (space->lease.version > lease.version && !lease.overrides) return LeaseLost(name);
    if (lease.writes > 0 && space->lease.writer != lease.writer) return LeaseLost(name);
    space->lease = lease;
    return {};
  }

  Result<void> Put(const std::string& name, const Lease& lease,
                   std::vector<Change> changes) override {
    const std::shared_ptr<Space> space = PODIUM_TRY(Find(name));
    const std::scoped_lock lock(space->writing);
    if (space->lease.writer != lease.writer) return LeaseLost(name);
    for (auto& [key, record] : changes) {
      if (record) {
        space->records.insert_or_assign(std::move(key),
                                        std::make_shared<const std::string>(*std::move(record)));
      } else {
        space->records.erase(key);
      }
    }
    return {};
  }

  Result<std::vector<std::string>> Keys(const std::string& space) override {
    std::vector<std::string> keys;
    PODIUM_TRY(Find(space))->records.cvisit_all([&](const auto& entry) {
      keys.push_back(entry.first);
    });
    return keys;
  }

  Result<std::vector<std::string>> Spaces() override {
    const std::scoped_lock lock(mutex_);
    return spaces_ | std::views::keys | std::ranges::to<std::vector>();
  }

  Result<void> Drop(const std::string& space) override {
    // Freed after the lock is.
    decltype(spaces_)::node_type dropped;
    const std::scoped_lock lock(mutex_);
    dropped = spaces_.extract(space);
    return {};
  }

 private:
  struct Space {
    std::mutex writing;
    Lease lease;
    TextMap<Record> records;
  };

  Result<std::shared_ptr<Space>> Find(const std::string& space) {
    const std::scoped_lock lock(mutex_);
    const auto found = spaces_.find(space);
    if (found == spaces_.end()) return NoSuchSpace(space);
    return found->second;
  }

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Space>> spaces_;
};

}  // namespace

std::unique_ptr<Store> MakeMemoryStore() { return std::make_unique<MemoryStore>(); }

}  // namespace podium::serving
