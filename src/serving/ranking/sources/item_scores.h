#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace podium::serving {

/// A catalogue of items in the order of each of some scores, kept so that a change to a few items
/// costs only those. One thread at a time.
class ItemScores {
 public:
  struct Item {
    /// One for each order, or none if the item is in no order.
    std::vector<std::optional<double>> scores;
  };

  struct Place {
    std::optional<double> score;
    std::string_view id;

    /// Highest first, null last, ties by id.
    bool operator<(const Place& other) const {
      return score != other.score ? score > other.score : id < other.id;
    }
  };

  explicit ItemScores(size_t orders) : orders_(orders) {}

  /// Nothing removes the item.
  void Set(std::string_view id, std::optional<Item> item);

  [[nodiscard]] size_t size() const { return items_.size(); }

  /// In order.
  [[nodiscard]] std::vector<std::string> Ids() const;

  /// The first `count` in one order. Their ids last until the next `Set`.
  [[nodiscard]] std::vector<Place> Best(size_t order, size_t count);

  /// False only if the last `Best` of each order would still give the same ids, and its last two
  /// would tie only if they did then.
  [[nodiscard]] bool MayHaveOtherBest() const;

 private:
  struct Order {
    std::set<Place> places;
    /// If `Best` had enough: the scores of the last two that it gave, or twice that of the only.
    std::optional<std::pair<std::optional<double>, std::optional<double>>> edge;
    bool has_changed = true;

    void Move(std::string_view id, const std::optional<double>* from,
              const std::optional<double>* to);
  };

  std::map<std::string, Item, std::less<>> items_;
  std::vector<Order> orders_;
};

}  // namespace podium::serving
