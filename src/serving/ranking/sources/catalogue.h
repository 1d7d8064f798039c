#pragma once

#include "serving/ranking/inputs.h"
#include "serving/ranking/sources/follower.h"
#include "stages/learning/item_model.h"

namespace podium::serving {

/// A group's items with their attributes, at one moment. By these a recommender finds the items
/// that are new: those that its model lacks. Thread-safe.
class Catalogue {
 public:
  /// What some items have in common, for one request. It must not outlast its catalogue.
  class Taste {
   public:
    virtual ~Taste() = default;

    /// From 0 to 1: how far the item shares their attributes. NaN if either side has none.
    [[nodiscard]] virtual double Match(std::string_view id) const = 0;

    /// Up to `count` items that match at all, best first. Ties go to the more trending.
    [[nodiscard]] virtual std::vector<std::string_view> Best(size_t count, bool only_new) const = 0;
  };

  virtual ~Catalogue() = default;

  /// Both are in order.
  [[nodiscard]] virtual const std::vector<std::string>& ids() const = 0;
  [[nodiscard]] virtual const std::vector<std::string_view>& new_ids() const = 0;

  /// Earlier items count for more. Unknown ones are passed over.
  [[nodiscard]] virtual std::unique_ptr<Taste> TasteOf(
      std::span<const std::string_view> liked) const = 0;

  /// For a new item: a typical one of the model's that is most like it, if any is like it at all.
  [[nodiscard]] virtual std::optional<learning::ItemIndex> StandInFor(
      std::string_view id) const = 0;
};

class CatalogueFollower : public ItemFollower {
 public:
  /// Waits up to `patience` for the first refresh, and is then kBusy.
  [[nodiscard]] virtual Result<std::shared_ptr<const Catalogue>> Current(
      std::chrono::seconds patience) = 0;
};

/// Without a `model`, every item is new.
std::shared_ptr<CatalogueFollower> FollowCatalogue(
    std::string ranking, std::shared_ptr<Group> items,
    std::shared_ptr<const learning::ItemModel> model);

}  // namespace podium::serving
