#pragma once

#include <algorithm>
#include <set>
#include <unordered_map>

#include "serving/ranking/inputs.h"
#include "serving/ranking/sources/refreshed.h"

namespace podium::serving {

/// When what was read of each item stops holding.
class Expiries {
 public:
  /// INT64_MAX is never.
  void Set(std::string_view id, Micros until);

  [[nodiscard]] std::vector<std::string> ExpiredAt(Micros at) const;

 private:
  std::unordered_map<std::string, Micros, TextHash, std::equal_to<>> times_;
  std::set<std::pair<Micros, std::string_view>> queue_;
};

/// Tells one follower which of a group's items may have changed, by a write or by the passing of
/// time, and reads them. One thread at a time.
class ItemFeed {
 public:
  struct Changes {
    std::vector<std::string> ids;
    bool is_whole = false;  ///< `ids` are all that have a record, in order.

    /// Adds those of `held` that are gone. Then reading `ids` is all that a follower need do.
    void AddGone(auto&& held) {
      if (!is_whole) return;
      std::vector<std::string> gone;
      for (const std::string& id : held) {
        if (!std::ranges::binary_search(ids, id)) gone.push_back(id);
      }
      ids.append_range(gone);
    }
  };

  /// What a follower uses of an item, beside whether it is found. Only values move with time.
  enum class Uses { kAttributes, kValues };

  using Take =
      std::function<Result<void>(std::span<const std::string_view>, std::span<const Entity>)>;

  explicit ItemFeed(std::shared_ptr<Group> items) { inputs_.items = std::move(items); }

  [[nodiscard]] const features::Shape& shape() const { return inputs_.items->shape(); }

  /// Since the last call of either.
  [[nodiscard]] Result<Changes> Next(const RefreshJob& job);
  [[nodiscard]] Result<Changes> All(const RefreshJob& job);

  /// Hands over the items, a few at a time.
  [[nodiscard]] Result<void> Read(const Changes& changes, Uses uses, const RefreshJob& job,
                                  const Take& take);

 private:
  Inputs inputs_;
  WriteLog::Cursor cursor_;
  Expiries expiries_;
  Micros at_ = 0;
};

}  // namespace podium::serving
