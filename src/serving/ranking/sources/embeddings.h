#pragma once

#include <map>

#include "serving/ranking/sources/item_feed.h"
#include "serving/ranking/sources/source_kinds.h"
#include "serving/ranking/sources/vectors/item_vectors.h"

namespace podium::serving {

/// Items' vectors by their length. There are several only while a new set replaces the old.
using VectorsByLength = std::map<size_t, std::shared_ptr<ItemVectors>>;

/// Follows one value of a group's items that is a list of numbers. Thread-safe.
class Embeddings : public Refreshed<ItemFollower, VectorsByLength> {
 public:
  /// Rankings that search the same vectors share them, and so do the versions of one ranking.
  static Result<std::shared_ptr<Embeddings>> Share(const project::RankingSpec& spec,
                                                   const project::CandidateSpec& nearest,
                                                   const std::shared_ptr<RankingSql>& sql);

  /// `filter` may be null, and is otherwise of `sql`.
  Embeddings(std::shared_ptr<RankingSql> sql, std::unique_ptr<Scorer> filter, size_t value,
             std::string_view metric);

  /// A list of numbers as it is searched. Empty if it has no direction for a cosine to compare.
  /// Nothing if one of them is null, or too large or no number.
  [[nodiscard]] std::optional<std::vector<float>> ToVector(const sql::Value& list) const;

  /// While clusters are being found, changes wait. This drops those of `ids` that have meanwhile
  /// lost their vectors.
  [[nodiscard]] Result<void> DropRemoved(std::vector<std::string>& ids) const;

 private:
  Outcome Update(const RefreshJob& job) override;
  Result<void> Take(std::span<const std::string_view> ids, std::span<const Entity> items);

  std::shared_ptr<RankingSql> sql_;
  std::unique_ptr<Scorer> filter_;
  size_t value_;  ///< Its place among the group's values.
  Distance distance_;
  bool is_cosine_;
  std::atomic<Micros> at_ = 0;

  // Only the running job uses these.
  ItemFeed feed_;
  VectorsByLength vectors_;
};

}  // namespace podium::serving
