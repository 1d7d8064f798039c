#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace podium::serving {

/// Null where a key has none.
using Record = std::shared_ptr<const std::string>;

struct Change {
  std::string key;
  std::optional<std::string> record;  ///< Nothing removes the key.
};

/// The right to write to one space.
struct Claim {
  int64_t version = 0;  ///< Of what is being published.
  std::string writer;
  /// How many `Put`s with changes it has made. A store that has lost some of them, as by going
  /// back to a snapshot, ends the claim.
  int64_t writes = 0;
  bool overrides = false;  ///< It ends a claim with a greater version too.
};

/// Opaque records by key, in named spaces. It knows nothing of features. Thread-safe.
///
/// Each record changes atomically. A space exists from its first claim until it is dropped, and is
/// otherwise kNotFound; if its data is lost, so is its claim. A store out of reach gives kIo within
/// its deadline.
class Store {
 public:
  virtual ~Store() = default;

  /// One for each key, in order.
  [[nodiscard]] virtual Result<std::vector<Record>> Get(const std::string& space,
                                                        std::span<const std::string_view> keys) = 0;

  /// Like `Get`, for the writer: kConflict unless the records are as `claim` left them.
  [[nodiscard]] virtual Result<std::vector<Record>> GetClaimed(
      const std::string& space, const Claim& /*claim*/, std::span<const std::string_view> keys) {
    return Get(space, keys);
  }

  /// Ends any earlier claim, unless that has a greater version: kConflict. A claim that has made
  /// writes only changes its version, and is kConflict if it has ended.
  [[nodiscard]] virtual Result<void> Stake(const std::string& space, const Claim& claim) = 0;

  /// kConflict, and no change, if `claim` has ended.
  [[nodiscard]] virtual Result<void> Put(const std::string& space, const Claim& claim,
                                         std::vector<Change> changes) = 0;

  /// Each once, in no order.
  [[nodiscard]] virtual Result<std::vector<std::string>> Keys(const std::string& space) = 0;
  [[nodiscard]] virtual Result<std::vector<std::string>> Spaces() = 0;
  [[nodiscard]] virtual Result<void> Drop(const std::string& space) = 0;

  [[nodiscard]] Result<Record> GetOne(const std::string& space, std::string_view key) {
    return PODIUM_TRY(Get(space, {&key, 1})).front();
  }
};

std::unique_ptr<Store> MakeMemoryStore();

/// The store that `online` names, which is empty for one in memory. It connects on first use.
Result<std::unique_ptr<Store>> OpenStore(const std::string& url, const std::string& environment);

/// The errors that every store gives.
std::unexpected<Error> NoSuchSpace(const std::string& space);
std::unexpected<Error> Outclaimed(const std::string& space);

}  // namespace podium::serving
