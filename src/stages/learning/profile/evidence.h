#pragma once

#include "stages/learning/items/tables.h"

namespace podium::learning {

/// An item that sources start from: a liked one of the history, or one of the seed.
struct Origin {
  ItemIndex item = 0;
  float lasting = 0;  ///< Its weight in the person's taste, which fades slowly.
  float current = 0;  ///< Its weight in what they are doing now, which fades within a few steps.
  float latest = 0;   ///< 0 unless it is in their last basket.
};

/// The liked items of `history`, newest first. `known` has each entry's item, if the model has it.
std::vector<Origin> OriginsOf(const Scales& scales, const History& history,
                              std::span<const std::optional<ItemIndex>> known);

/// A sum over the origins of one table's neighbours, by one of their weights.
enum Link : size_t { kNextLatest, kNext, kTogether, kTogetherNow, kLinear, kLinearNow, kLinks };

/// What the origins say of every item.
class Evidence {
 public:
  struct Row {
    ItemIndex item = 0;
    std::array<float, kLinks> links{};
    int32_t entry = -1;  ///< Its place in the history, if it is there.
    bool is_barred = false;
    bool is_proposed = false;
  };

  using Direction = std::array<int16_t, std::tuple_size_v<Taste>>;

  Evidence(const ItemModel::Tables& tables, std::span<const Origin> origins);
  ~Evidence();

  /// An empty row if nothing leads to the item.
  [[nodiscard]] const Row& Of(ItemIndex item) const { return rows_[(*places_)[item]]; }

  /// It adds the row if need be, which moves the others.
  Row& Edit(ItemIndex item) {
    uint32_t& place = (*places_)[item];
    if (place == 0) {
      place = rows_.size();
      rows_.push_back({.item = item});
    }
    return rows_[place];
  }

  [[nodiscard]] std::span<const Row> rows() const { return std::span(rows_).subspan(1); }

  /// The cosine of the item's taste and the person's; NaN if either has none.
  [[nodiscard]] float LastingTaste(ItemIndex item) const { return Cosine(lasting_, item); }
  [[nodiscard]] float CurrentTaste(ItemIndex item) const { return Cosine(current_, item); }

  /// For each of the first `count` items: how near it is to the person's taste, times its prior.
  [[nodiscard]] std::vector<float> SearchTastes(size_t count) const;

 private:
  [[nodiscard]] float Cosine(const std::optional<Direction>& direction, ItemIndex item) const;

  const ItemModel::Tables& tables_;
  Pool<std::vector<uint32_t>>::Loan places_;
  std::vector<Row> rows_;
  std::optional<Direction> lasting_;
  std::optional<Direction> current_;
};

}  // namespace podium::learning
