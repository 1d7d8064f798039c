#include "serving/ranking/sources/attributes/term_index.h"

#include <algorithm>
#include <atomic>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <ranges>

#include "base/pool.h"
#include "serving/ranking/sources/attributes/sparse.h"

namespace podium::serving {
namespace {

/// An item's number: first the model's items, the most trending first, and then the new ones.
using ItemNumber = uint32_t;
using TermNumber = uint32_t;

/// Each liked item counts this much of the one before it, down to a share that is not worth adding.
constexpr float kLikeDecay = 0.9F;
constexpr float kLeastShare = 0.001F;

/// A like price says less than a like category, however rare that price is.
constexpr float kRangeShare = 1.0F / 3;

/// For each item wanted, a search reads so many postings, and then matches so many items in full.
constexpr size_t kPostingsPerItem = 100;
constexpr size_t kFinalistsPerItem = 2;

/// No term takes more than 1 in so many of the postings that are left to read.
constexpr size_t kLeastTermsRead = 4;

/// A stand-in is the middle one, by trend, of up to so many equally good matches.
constexpr size_t kMostStandIns = 31;

/// The terms that items share.
class Vocabulary {
 public:
  explicit Vocabulary(const DescribedItems& items) {
    boost::unordered_flat_map<AttributeTerm, uint32_t> counts;
    for (const auto& [id, item] : items) {
      for (const AttributeTerm term : item.terms) {
        if (++counts[term] == 2)
          terms_.emplace(term, Weighted{static_cast<TermNumber>(terms_.size())});
      }
    }
    for (auto& [term, entry] : terms_) {
      entry.weight =
          static_cast<float>(std::log(static_cast<double>(items.size() + 1) / counts[term]));
      if ((term & kRangeBit) != 0) entry.weight *= kRangeShare;
    }
  }

  [[nodiscard]] size_t size() const { return terms_.size(); }

  /// Appends a row of length 1, or an empty one.
  void AppendRow(std::span<const AttributeTerm> terms, SparseRows& rows) const {
    const auto is_same_attribute = [](AttributeTerm left, AttributeTerm right) {
      return AttributeOf(left) == AttributeOf(right);
    };
    float squares = 0;
    for (const auto attribute : terms | std::views::chunk_by(is_same_attribute)) {
      const size_t first = rows.entries.size();
      for (const AttributeTerm term : attribute) {
        if (const auto found = terms_.find(term); found != terms_.end())
          rows.entries.push_back(found->second);
      }
      const std::span<Weighted> added = std::span(rows.entries).subspan(first);
      for (Weighted& entry : added) {
        entry.weight /= std::sqrt(static_cast<float>(added.size()));
        squares += entry.weight * entry.weight;
      }
    }
    for (Weighted& entry : std::span(rows.entries).subspan(rows.starts.back())) {
      entry.weight /= std::sqrt(squares);
    }
    rows.starts.push_back(static_cast<uint32_t>(rows.entries.size()));
  }

 private:
  boost::unordered_flat_map<AttributeTerm, Weighted> terms_;
};

enum class Among { kAll, kKnown, kNew };

class TermIndex : public Catalogue {
 public:
  explicit TermIndex(const DescribedItems& items);

  [[nodiscard]] const std::vector<std::string>& ids() const override { return ids_; }
  [[nodiscard]] const std::vector<std::string_view>& new_ids() const override { return new_ids_; }

  [[nodiscard]] std::unique_ptr<Taste> TasteOf(
      std::span<const std::string_view> liked) const override {
    return std::make_unique<TermTaste>(*this, liked);
  }

  [[nodiscard]] std::optional<learning::ItemIndex> StandInFor(std::string_view id) const override;

 private:
  class TermTaste : public Taste {
   public:
    TermTaste(const TermIndex& index, std::span<const std::string_view> liked);

    [[nodiscard]] double Match(std::string_view id) const override {
      if (terms_.empty()) return NAN;
      const std::span<const Weighted> terms = index_.TermsOfId(id);
      return terms.empty() ? NAN : Cosine(terms);
    }

    [[nodiscard]] std::vector<std::string_view> Best(size_t count, bool only_new) const override {
      const auto id_of = [&](const Weighted& item) { return index_.ids_by_number_[item.number]; };
      return {std::from_range, BestAmong(only_new ? Among::kNew : Among::kAll, count) |
                                   std::views::transform(id_of)};
    }

    [[nodiscard]] std::vector<Weighted> BestAmong(Among among, size_t count) const;

   private:
    [[nodiscard]] float Cosine(std::span<const Weighted> terms) const;

    const TermIndex& index_;
    Pool<SparseSums>::Loan weights_;  ///< By term.
    std::vector<Weighted> terms_;     ///< Those, heaviest first.
    float length_ = 0;
  };

  /// It repeats where the item's terms are, which spares a request one wait for memory.
  struct Located {
    ItemNumber number;
    uint32_t first;
    uint32_t count;
  };

  [[nodiscard]] std::span<const Weighted> TermsOfId(std::string_view id) const {
    const auto found = located_.find(id);
    if (found == located_.end()) return {};
    return std::span(terms_.entries).subspan(found->second.first, found->second.count);
  }

  [[nodiscard]] std::span<const Weighted> PostingsOf(TermNumber term, Among among) const {
    if (among == Among::kNew) return postings_[term].subspan(known_postings_[term]);
    return among == Among::kKnown ? postings_[term].first(known_postings_[term]) : postings_[term];
  }

  static constexpr int64_t kNoStandIn = -1;

  std::vector<std::string> ids_;
  std::vector<std::string_view> new_ids_;
  std::vector<std::string_view> ids_by_number_;
  std::vector<learning::ItemIndex> known_;  ///< By number.
  /// Only the items that have terms.
  boost::unordered_flat_map<std::string, Located, TextHash, std::equal_to<>> located_;
  SparseRows terms_;                      ///< By item.
  SparseRows postings_;                   ///< By term, in order of number.
  std::vector<uint32_t> known_postings_;  ///< By term: how many of those are not new.
  /// By new item, once asked for: 1 more than its stand-in, or `kNoStandIn`.
  mutable std::vector<std::atomic<int64_t>> stand_ins_;
  mutable Pool<SparseSums> term_sums_{
      [&] { return std::make_unique<SparseSums>(postings_.size()); }};
  mutable Pool<SparseSums> item_sums_{[&] { return std::make_unique<SparseSums>(ids_.size()); }};
};

TermIndex::TermIndex(const DescribedItems& items)
    : ids_(std::from_range, items | std::views::keys) {
  struct Placed {
    learning::ItemIndex trend;
    std::string_view id;
    const DescribedItem* item;
  };
  std::vector<Placed> order;
  order.reserve(items.size());
  for (const auto& [id, item] : std::views::zip(ids_, items | std::views::values)) {
    order.push_back({item.known_as.value_or(UINT32_MAX), id, &item});
  }
  std::ranges::stable_sort(order, {}, &Placed::trend);

  const Vocabulary vocabulary(items);
  ids_by_number_.reserve(items.size());
  if (vocabulary.size() > 0) located_.reserve(items.size());
  known_postings_.resize(vocabulary.size());
  for (const auto& [trend, id, item] : order) {
    const auto number = static_cast<ItemNumber>(ids_by_number_.size());
    ids_by_number_.push_back(id);
    item->known_as ? known_.push_back(trend) : new_ids_.push_back(id);
    vocabulary.AppendRow(item->terms, terms_);
    const auto count = static_cast<uint32_t>(terms_[number].size());
    if (count > 0) located_.emplace(id, Located{number, terms_.starts[number], count});
    for (const Weighted& term : terms_[number])
      known_postings_[term.number] += item->known_as ? 1 : 0;
  }
  postings_ = terms_.Transposed(vocabulary.size());
  stand_ins_ = std::vector<std::atomic<int64_t>>(new_ids_.size());
}

std::optional<learning::ItemIndex> TermIndex::StandInFor(std::string_view id) const {
  const auto found = located_.find(id);
  if (found == located_.end() || found->second.number < known_.size()) return std::nullopt;
  std::atomic<int64_t>& kept = stand_ins_[found->second.number - known_.size()];
  if (kept == 0) {
    const auto best = TermTaste(*this, {&id, 1}).BestAmong(Among::kKnown, kMostStandIns);
    const auto ties =
        best.empty() ? 0 : std::ranges::count(best, best[0].weight, &Weighted::weight);
    kept = ties == 0 ? kNoStandIn : int64_t{known_[best[ties / 2].number]} + 1;
  }
  if (kept == kNoStandIn) return std::nullopt;
  return static_cast<learning::ItemIndex>(kept - 1);
}

TermIndex::TermTaste::TermTaste(const TermIndex& index, std::span<const std::string_view> liked)
    : index_(index), weights_(index.term_sums_.Borrow()) {
  weights_->Clear();
  float share = 1;
  for (size_t i = 0; i < liked.size() && share > kLeastShare; ++i) {
    const std::span<const Weighted> terms = index.TermsOfId(liked[i]);
    weights_->Add(terms, share);
    if (!terms.empty()) share *= kLikeDecay;
  }
  terms_ = weights_->Entries();
  std::ranges::sort(terms_, kIsHeavier);
  for (const Weighted& term : terms_) length_ += term.weight * term.weight;
  length_ = std::sqrt(length_);
}

float TermIndex::TermTaste::Cosine(std::span<const Weighted> terms) const {
  float sum = 0;
  for (const auto [term, weight] : terms) sum += weight * (*weights_)[term];
  return std::min(sum / length_, 1.0F);
}

/// It first sums each item's match as far as a budget of postings shows it.
std::vector<Weighted> TermIndex::TermTaste::BestAmong(Among among, size_t count) const {
  if (terms_.empty()) return {};
  count = std::min(count, index_.ids_.size());
  const auto sums = index_.item_sums_.Borrow();
  sums->Clear();
  size_t budget = count * kPostingsPerItem;
  for (size_t i = 0; i < terms_.size() && budget >= kLeastTermsRead; ++i) {
    const std::span<const Weighted> postings = index_.PostingsOf(terms_[i].number, among);
    const size_t read = std::min(postings.size(), budget / kLeastTermsRead);
    sums->Add(postings.first(read), terms_[i].weight);
    budget -= read;
  }
  std::vector<Weighted> items = sums->Entries();
  KeepHeaviest(items, count * kFinalistsPerItem);
  for (Weighted& item : items) item.weight = Cosine(index_.terms_[item.number]);
  KeepHeaviest(items, count);
  return items;
}

}  // namespace

std::shared_ptr<const Catalogue> IndexByTerms(const DescribedItems& items) {
  return std::make_shared<TermIndex>(items);
}

}  // namespace podium::serving
