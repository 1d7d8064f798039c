#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "base/result.h"
#include "stages/learning/interactions.h"

namespace podium::learning {

/// An item's place in one `ItemModel`. The most trending is 0.
using ItemIndex = uint32_t;

/// Hears how far the work is, from 0 to 1. After false, the work ends with kBusy.
using Progress = std::function<bool(double share)>;

/// What training may use.
struct Budget {
  int64_t bytes = int64_t{1} << 30;  ///< Beside the `Interactions`.
  int threads = 1;                   ///< No result depends on it.
};

/// How popular each item is, and which items go with it. It holds nothing about any person.
/// Thread-safe.
class ItemModel {
 public:
  struct Tables;

  /// From the events that show at `at`. Its windows end at the last of them.
  static Result<std::shared_ptr<const ItemModel>> Fit(const Interactions& interactions, Micros at,
                                                      Micros horizon, const Budget& budget,
                                                      const Progress& progress);

  /// kCorrupt unless `Encode` gave the bytes.
  static Result<std::shared_ptr<const ItemModel>> Decode(std::string_view bytes);
  [[nodiscard]] std::string Encode() const;

  explicit ItemModel(std::unique_ptr<const Tables> tables);
  ~ItemModel();

  [[nodiscard]] size_t size() const;
  [[nodiscard]] std::optional<ItemIndex> Find(std::string_view id) const;
  [[nodiscard]] std::string_view IdOf(ItemIndex item) const;

  /// How many users have had it.
  [[nodiscard]] double UsersOf(ItemIndex item) const;

  [[nodiscard]] const Tables& tables() const { return *tables_; }

 private:
  std::unique_ptr<const Tables> tables_;
};

}  // namespace podium::learning
