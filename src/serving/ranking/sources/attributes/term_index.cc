#include "serving/ranking/sources/attributes/term_index.h"

#include <algorithm>
#include <atomic>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <numeric>
#include <ranges>

namespace podium::serving {
namespace {

/// An item's number: first the model's items, the most trending first, and then the new ones.
using ItemNumber = uint32_t;
using TermNumber = uint32_t;

/// Each liked item counts this much of the one before it.
constexpr float kLikeDecay = 0.9F;

/// For each item wanted, a search reads so many postings, and then matches so many items in full.
constexpr size_t kPostingsPerItem = 100;
constexpr size_t kFinalistsPerItem = 2;

/// A stand-in is the middle one, by trend, of up to so many equally good matches.
constexpr size_t kMostStandIns = 31;

/// A term of an item, or an item of a term.
struct Weighted {
  uint32_t number;
  float weight;
};

bool IsHeavier(const Weighted& left, const Weighted& right) {
  return left.weight != right.weight ? left.weight > right.weight : left.number < right.number;
}

void KeepHeaviest(std::vector<Weighted>& entries, size_t count) {
  const auto end = entries.begin() + static_cast<ptrdiff_t>(std::min(count, entries.size()));
  std::ranges::partial_sort(entries, end, IsHeavier);
  entries.erase(end, entries.end());
}

/// Lists of entries, end to end.
struct SparseRows {
  std::vector<uint32_t> starts = {0};
  std::vector<Weighted> entries;

  [[nodiscard]] size_t size() const { return starts.size() - 1; }
  [[nodiscard]] std::span<const Weighted> operator[](size_t row) const {
    return std::span(entries).subspan(starts[row], starts[row + 1] - starts[row]);
  }

  [[nodiscard]] SparseRows Transposed(size_t columns) const {
    SparseRows other{std::vector<uint32_t>(columns + 1), std::vector<Weighted>(entries.size())};
    for (const Weighted& entry : entries) ++other.starts[entry.number + 1];
    std::inclusive_scan(other.starts.begin(), other.starts.end(), other.starts.begin());
    std::vector<uint32_t> next = other.starts;
    for (uint32_t row = 0; row < size(); ++row) {
      for (const auto [column, weight] : (*this)[row])
        other.entries[next[column]++] = {row, weight};
    }
    return other;
  }
};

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
          std::log(static_cast<float>(items.size() + 1) / static_cast<float>(counts[term]));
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
      const std::span<const Weighted> terms = index_.TermsOfId(id);
      return terms.empty() || weights_.empty() ? NAN : Cosine(terms);
    }

    [[nodiscard]] std::vector<std::string_view> Best(size_t count, bool only_new) const override {
      const auto id_of = [&](const Weighted& item) { return index_.ids_by_number_[item.number]; };
      const size_t first = only_new ? index_.known_.size() : 0;
      return {std::from_range,
              BestBetween(first, index_.ids_.size(), count) | std::views::transform(id_of)};
    }

    /// Among the items numbered from `first` up to but not including `last`.
    [[nodiscard]] std::vector<Weighted> BestBetween(size_t first, size_t last, size_t count) const;

   private:
    [[nodiscard]] float Cosine(std::span<const Weighted> terms) const;
    [[nodiscard]] std::vector<Weighted> SumPostings(size_t first, size_t last, size_t budget) const;

    const TermIndex& index_;
    boost::unordered_flat_map<TermNumber, float> weights_;  ///< Of length 1.
  };

  [[nodiscard]] std::span<const Weighted> TermsOfId(std::string_view id) const {
    const auto found = numbers_.find(id);
    return found == numbers_.end() ? std::span<const Weighted>() : terms_[found->second];
  }

  static constexpr int64_t kNoStandIn = -1;

  std::vector<std::string> ids_;
  std::vector<std::string_view> new_ids_;
  std::vector<std::string_view> ids_by_number_;
  std::vector<learning::ItemIndex> known_;  ///< By number.
  /// Only of the items that have terms.
  boost::unordered_flat_map<std::string_view, ItemNumber, TextHash> numbers_;
  SparseRows terms_;     ///< By item.
  SparseRows postings_;  ///< By term, in order of number.
  /// By new item, once asked for: 1 more than its stand-in, or `kNoStandIn`.
  mutable std::vector<std::atomic<int64_t>> stand_ins_;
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
  if (vocabulary.size() > 0) numbers_.reserve(items.size());
  for (const auto& [trend, id, item] : order) {
    const auto number = static_cast<ItemNumber>(ids_by_number_.size());
    ids_by_number_.push_back(id);
    item->known_as ? known_.push_back(trend) : new_ids_.push_back(id);
    vocabulary.AppendRow(item->terms, terms_);
    if (!terms_[number].empty()) numbers_.emplace(id, number);
  }
  postings_ = terms_.Transposed(vocabulary.size());
  stand_ins_ = std::vector<std::atomic<int64_t>>(new_ids_.size());
}

std::optional<learning::ItemIndex> TermIndex::StandInFor(std::string_view id) const {
  const auto found = numbers_.find(id);
  if (found == numbers_.end() || found->second < known_.size()) return std::nullopt;
  std::atomic<int64_t>& kept = stand_ins_[found->second - known_.size()];
  if (kept == 0) {
    const auto best = TermTaste(*this, {&id, 1}).BestBetween(0, known_.size(), kMostStandIns);
    const auto ties =
        best.empty() ? 0 : std::ranges::count(best, best[0].weight, &Weighted::weight);
    kept = ties == 0 ? kNoStandIn : int64_t{known_[best[ties / 2].number]} + 1;
  }
  if (kept == kNoStandIn) return std::nullopt;
  return static_cast<learning::ItemIndex>(kept - 1);
}

TermIndex::TermTaste::TermTaste(const TermIndex& index, std::span<const std::string_view> liked)
    : index_(index) {
  if (index.numbers_.empty()) return;
  weights_.reserve(liked.size() * index.terms_.entries.size() / index.numbers_.size());
  float share = 1;
  for (const std::string_view id : liked) {
    const std::span<const Weighted> terms = index.TermsOfId(id);
    for (const auto [term, weight] : terms) weights_[term] += share * weight;
    if (!terms.empty()) share *= kLikeDecay;
  }
  float squares = 0;
  for (const auto& [term, weight] : weights_) squares += weight * weight;
  for (auto& [term, weight] : weights_) weight /= std::sqrt(squares);
}

float TermIndex::TermTaste::Cosine(std::span<const Weighted> terms) const {
  float sum = 0;
  for (const auto [term, weight] : terms) {
    if (const auto found = weights_.find(term); found != weights_.end())
      sum += weight * found->second;
  }
  return std::min(sum, 1.0F);
}

/// Each item's match, as far as `budget` postings show it. The terms that are liked most are read
/// first, and none takes more than half of what is left.
std::vector<Weighted> TermIndex::TermTaste::SumPostings(size_t first, size_t last,
                                                        size_t budget) const {
  std::vector<Weighted> liked;
  liked.reserve(weights_.size());
  for (const auto& [term, weight] : weights_) liked.push_back({term, weight});
  std::ranges::sort(liked, IsHeavier);

  // By item: 1 more than its place in `sums`. All are 0 between calls.
  thread_local std::vector<uint32_t> places;
  places.resize(std::max(places.size(), last));
  std::vector<Weighted> sums;
  sums.reserve(std::min(budget, last - first));
  for (size_t i = 0; i < liked.size() && budget > 0; ++i) {
    std::span<const Weighted> postings = index_.postings_[liked[i].number];
    const auto from = [&](size_t number) {
      return std::ranges::lower_bound(postings, number, {}, &Weighted::number);
    };
    if (first > 0) postings = {from(first), postings.end()};
    if (last < index_.ids_.size()) postings = {postings.begin(), from(last)};
    postings = postings.first(std::min(postings.size(), (budget + 1) / 2));
    budget -= postings.size();
    for (const auto [item, weight] : postings) {
      if (places[item] == 0) {
        sums.push_back({item, 0});
        places[item] = static_cast<uint32_t>(sums.size());
      }
      sums[places[item] - 1].weight += weight * liked[i].weight;
    }
  }
  for (const Weighted& sum : sums) places[sum.number] = 0;
  return sums;
}

std::vector<Weighted> TermIndex::TermTaste::BestBetween(size_t first, size_t last,
                                                        size_t count) const {
  count = std::min(count, index_.ids_.size());
  if (first == last) return {};
  std::vector<Weighted> items = SumPostings(first, last, count * kPostingsPerItem);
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
