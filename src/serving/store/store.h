#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/registry.h"
#include "base/result.h"

namespace podium::serving {

/// Null where a key has none.
using Record = std::shared_ptr<const std::string>;

struct Change {
  std::string key;
  std::optional<std::string> record;  ///< Nothing removes the key.
};

/// The right to write to one space.
struct Lease {
  int64_t version = 0;  ///< Of what is being published.
  std::string writer;   ///< Not empty, and no other writer's.
  /// How many `Put`s with changes it has made. A store that has lost some of them, as by going
  /// back to a snapshot, ends the lease.
  int64_t writes = 0;
  bool overrides = false;  ///< It ends a lease with a greater version too.
};

/// Of the records, as layout.h and features/summary lay them out. Links have no times in the first.
inline constexpr int kRecordFormat = 2;

/// Opaque records by key, in named spaces. It knows nothing of features. Thread-safe.
///
/// A back end needs no atomic batch: each record is written on its own, on the condition that its
/// writer's lease still holds. A space exists from its first lease until it is dropped; if its data
/// is lost, so is its lease. A missing space has no records for readers, and is kNotFound for
/// writers. A store out of reach gives kIo within its deadline.
/// tests/unit/serving/store/contract_test.cc holds every store to this.
class Store {
 public:
  struct Traits {
    std::string name = "the online store";  ///< These two are for messages.
    std::string handover_hint = "give this one a store of its own";  ///< If it is another lake's.
    bool lists_keys = false;                                         ///< It overrides `Keys`.
  };

  explicit Store(Traits traits) : traits_(std::move(traits)) {}
  virtual ~Store() = default;

  [[nodiscard]] const Traits& traits() const { return traits_; }

  /// As of the last call. It changes when the store restarts, and so may have gone back to what it
  /// had saved. 0 if it never loses writes that way, or cannot tell.
  [[nodiscard]] virtual int64_t epoch() const { return 0; }

  /// One for each key, in order. A reader gives no `lease`. For a writer it is kConflict unless the
  /// records are as its lease left them.
  [[nodiscard]] virtual Result<std::vector<Record>> Get(const std::string& space,
                                                        std::span<const std::string_view> keys,
                                                        const Lease* lease) = 0;

  /// Ends any earlier lease, unless that has a greater version: kConflict. No write under an
  /// earlier lease lands after it returns. A lease that has made writes only changes its version,
  /// and is kConflict if it has ended.
  [[nodiscard]] virtual Result<void> Acquire(const std::string& space, const Lease& lease) = 0;

  /// Each key comes once. kConflict if `lease` has ended. After any failure, some of the changes
  /// may have been made.
  [[nodiscard]] virtual Result<void> Put(const std::string& space, const Lease& lease,
                                         std::vector<Change> changes) = 0;

  /// Each once, in no order. By default they come from a record in which `Mirror` lists them.
  [[nodiscard]] virtual Result<std::vector<std::string>> Keys(const std::string& space);

  [[nodiscard]] virtual Result<std::vector<std::string>> Spaces() = 0;
  [[nodiscard]] virtual Result<void> Drop(const std::string& space) = 0;

  [[nodiscard]] Result<Record> GetOne(const std::string& space, std::string_view key) {
    return PODIUM_TRY(Get(space, {&key, 1}, nullptr)).front();
  }

 private:
  Traits traits_;
};

std::unique_ptr<Store> MakeMemoryStore();

/// Reaches no server yet. Each environment has records of its own; production's name is empty.
using StoreOpener = Result<std::unique_ptr<Store>> (*)(const std::string& url,
                                                       const std::string& environment);

/// By the scheme of the URL in `online`.
Registry<StoreOpener>& StoreBackends();

/// The store that `online` names, which is empty for one in memory.
Result<std::unique_ptr<Store>> OpenStore(const std::string& url, const std::string& environment);

/// The errors that every store gives.
std::unexpected<Error> NoSuchSpace(const std::string& space);
std::unexpected<Error> LeaseLost(const std::string& space);

}  // namespace podium::serving
