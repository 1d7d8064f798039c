#include "stages/learning/profile.h"

#include <algorithm>
#include <numeric>

#include "stages/learning/profile/signals.h"

namespace podium::learning {
namespace {

enum Source : size_t { kTrending, kFollows, kGoesWith, kSimilar, kAgain };
constexpr auto kSourceNames =
    std::to_array<std::string_view>({"trending", "next", "together", "taste", "again"});

// How many items each source proposes at a depth of 1.
constexpr size_t kTrendingQuota = 60;
constexpr size_t kLatestQuota = 25;
constexpr size_t kNextQuota = 50;
constexpr size_t kTogetherQuota = 30;
constexpr size_t kLinearQuota = 80;
constexpr size_t kTasteQuota = 40;
constexpr size_t kAgainQuota = 50;
/// Tastes are searched among this many of the most trending items.
constexpr size_t kTastesSearched = 8192;

/// Collects the items with the highest positive scores.
class BestItems {
 public:
  explicit BestItems(size_t count) : count_(count) {}

  [[nodiscard]] bool Wants(float score) const { return score > floor_; }

  void Offer(ItemIndex item, float score) {
    if (!Wants(score)) return;
    best_.push_back({item, score});
    if (best_.size() < 3 * count_) return;
    std::ranges::nth_element(best_, best_.begin() + count_ - 1, IsBetter);
    best_.resize(count_);
    floor_ = best_.back().weight;
  }

  /// The best first.
  std::span<const Neighbour> Finish() {
    std::ranges::sort(best_, IsBetter);
    return std::span(best_).first(std::min(count_, best_.size()));
  }

 private:
  static bool IsBetter(Neighbour left, Neighbour right) {
    return left.weight != right.weight ? left.weight > right.weight : left.item < right.item;
  }

  size_t count_;
  float floor_ = 0;
  std::vector<Neighbour> best_;
};

std::vector<std::optional<ItemIndex>> FindEntries(const ItemModel& model, const History& history) {
  std::vector<std::optional<ItemIndex>> known;
  known.reserve(history.entries.size());
  for (const History::Entry& entry : history.entries) known.push_back(model.Find(entry.item));
  return known;
}

std::vector<Origin> SeedOrigins(std::span<const ItemIndex> seed) {
  std::vector<Origin> origins;
  for (const ItemIndex item : seed) {
    if (!std::ranges::contains(origins, item, &Origin::item)) origins.push_back({item, 1, 1, 1});
  }
  return origins;
}

float LinkBetween(const Neighbours& table, ItemIndex from, ItemIndex to) {
  const auto found = std::ranges::equal_range(table.Of(from), to, {}, &Neighbour::item);
  return found.empty() ? 0 : found.front().weight;
}

}  // namespace

std::span<const std::string_view> SourceNames() { return kSourceNames; }

struct Profile::State {
  State(const ItemModel& model, const History& user_history, std::span<const ItemIndex> seed,
        bool repeats)
      : tables(model.tables()),
        history(user_history),
        has_seed(!seed.empty()),
        known(FindEntries(model, history)),
        origins(has_seed ? SeedOrigins(seed) : OriginsOf(tables.scales, history, known)),
        evidence(tables, origins) {
    for (const auto& [place, item] : std::views::enumerate(known)) {
      if (!item) continue;
      Evidence::Row& row = evidence.Edit(*item);
      row.entry = static_cast<int32_t>(place);
      row.is_barred = !repeats;
    }
    for (const ItemIndex item : seed) evidence.Edit(item).is_barred = true;
    signals.emplace(tables, history, origins, evidence);
  }

  /// From 0 to 1.
  [[nodiscard]] float GoesWithSeed(const Evidence::Row& row) const {
    return 0.25F * signals->Relative(row, kNext) + 0.75F * signals->Relative(row, kTogether);
  }

  /// Of the user's own items, those that they had often and lately.
  [[nodiscard]] float Again(const Evidence::Row& row) const {
    if (row.entry < 0) return 0;
    const History::Entry& entry = history.entries[row.entry];
    const double age = tables.scales.Between(entry.time, history.entries.front().time);
    const float strength = tables.scales.StrengthOf(entry.weight);
    return static_cast<float>(strength * strength / std::sqrt(1 + age));
  }

  /// The origin that gives most, if any gives anything.
  [[nodiscard]] std::optional<ItemIndex> Strongest(const auto& gift) const {
    std::optional<ItemIndex> best;
    float most = 0;
    for (const Origin& origin : origins) {
      if (const float given = gift(origin); given > most) {
        most = given;
        best = origin.item;
      }
    }
    return best;
  }

  const ItemModel::Tables& tables;
  const History& history;
  bool has_seed;
  std::vector<std::optional<ItemIndex>> known;
  std::vector<Origin> origins;
  Evidence evidence;
  std::optional<Signals> signals;
};

Profile::Profile(const ItemModel& model, const History& history, std::span<const ItemIndex> seed,
                 bool repeats)
    : state_(std::make_unique<State>(model, history, seed, repeats)) {}

Profile::~Profile() = default;

std::vector<ItemIndex> Profile::Propose(size_t depth) {
  Evidence& evidence = state_->evidence;
  const size_t items = state_->tables.ids.size();
  depth = std::clamp<size_t>(depth, 1, items + 1);
  std::vector<ItemIndex> proposed;
  const auto propose = [&](ItemIndex item) {
    if (!std::exchange(evidence.Edit(item).is_proposed, true)) proposed.push_back(item);
  };
  const auto propose_best = [&](size_t quota, const auto& score) {
    BestItems best(quota * depth);
    for (const Evidence::Row& row : evidence.rows()) {
      if (!row.is_barred) best.Offer(row.item, score(row));
    }
    for (const Neighbour& found : best.Finish()) propose(found.item);
  };

  for (size_t item = 0, left = kTrendingQuota * depth; item < items && left > 0; ++item) {
    if (evidence.Of(item).is_barred) continue;
    propose(item);
    --left;
  }
  if (state_->has_seed) {
    propose_best(kNextQuota + kTogetherQuota,
                 [&](const Evidence::Row& row) { return state_->GoesWithSeed(row); });
  } else {
    propose_best(kLatestQuota, [](const Evidence::Row& row) { return row.links[kNextLatest]; });
    propose_best(kNextQuota, [](const Evidence::Row& row) { return row.links[kNext]; });
    propose_best(kTogetherQuota, [](const Evidence::Row& row) { return row.links[kTogether]; });
    propose_best(kLinearQuota, [&](const Evidence::Row& row) {
      return row.links[kLinear] * TrendOf(state_->tables.stats[row.item]);
    });
    propose_best(kAgainQuota, [&](const Evidence::Row& row) { return state_->Again(row); });
    BestItems best(kTasteQuota * depth);
    const std::vector<float> scores = evidence.SearchTastes(kTastesSearched * depth);
    for (ItemIndex item = 0; item < scores.size(); ++item) {
      if (best.Wants(scores[item]) && !evidence.Of(item).is_barred) best.Offer(item, scores[item]);
    }
    for (const Neighbour& found : best.Finish()) propose(found.item);
  }
  for (const ItemIndex item : proposed) evidence.Edit(item).is_proposed = false;
  return proposed;
}

void Profile::WriteSignals(std::optional<ItemIndex> item, std::span<double> signals) const {
  state_->signals->Write(item, signals);
}

double Profile::PlainScore(std::optional<ItemIndex> item) const {
  if (!item) return 0;
  if (state_->has_seed) {
    // No item's trending share is above 1.
    if (const double fit = state_->GoesWithSeed(state_->evidence.Of(*item)); fit > 0)
      return 1 + fit;
  }
  return state_->tables.stats[*item].trending;
}

Profile::Cause Profile::Explain(ItemIndex item) const {
  const ItemModel::Tables& tables = state_->tables;
  const Evidence::Row& row = state_->evidence.Of(item);
  const Signals& signals = *state_->signals;
  if (!state_->has_seed && state_->Again(row) > 0) return {.source = kAgain};

  // Each source's opinion, as a share of what it thinks of its best item.
  std::array<float, kAgain> opinions{};
  opinions[kFollows] = signals.Relative(row, kNext);
  opinions[kGoesWith] = signals.Relative(row, kTogether);
  if (!state_->has_seed) {
    opinions[kTrending] = tables.stats[item].trending / (tables.stats[0].trending + 1e-20F);
    opinions[kGoesWith] = std::max(opinions[kGoesWith], signals.Relative(row, kLinear));
    opinions[kSimilar] = std::fmax(state_->evidence.LastingTaste(item), 0.0F) / 2;
  }
  Cause cause{.source = static_cast<size_t>(std::ranges::max_element(opinions) - opinions.begin())};
  if (cause.source == kTrending) return cause;
  cause.because = state_->Strongest([&](const Origin& origin) -> float {
    if (cause.source == kFollows)
      return origin.current * LinkBetween(tables.next, origin.item, item);
    if (cause.source == kGoesWith) {
      return origin.lasting * (LinkBetween(tables.together, origin.item, item) +
                               LinkBetween(tables.linear, origin.item, item));
    }
    if (origin.item >= tables.tastes.size() || origin.item == item) return 0;
    const Taste& taste = tables.tastes[origin.item];
    return origin.lasting *
           std::inner_product(taste.begin(), taste.end(), tables.tastes[item].begin(), 0);
  });
  return cause;
}

}  // namespace podium::learning
