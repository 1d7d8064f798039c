#include "serving/ranking/recommendation.h"

#include <cmath>

namespace podium::serving {
namespace {

using learning::ItemIndex;

/// How many of a person's newest items make their taste, and how many items it proposes.
constexpr size_t kLikedItems = 20;
constexpr size_t kLookalikes = 20;

std::vector<ItemIndex> KnownOf(const learning::ItemModel& items,
                               std::span<const std::string_view> ids) {
  std::vector<ItemIndex> known;
  for (const std::string_view id : ids) {
    if (const std::optional<ItemIndex> item = items.Find(id)) known.push_back(*item);
  }
  return known;
}

std::vector<std::string_view> LikedIn(const learning::History& history) {
  std::vector<std::string_view> liked;
  for (const learning::History::Entry& entry : history.entries) {
    if (entry.weight > 0) liked.push_back(entry.item);
    if (liked.size() == kLikedItems) break;
  }
  return liked;
}

}  // namespace

Recommendation::Recommendation(const learning::ItemModel& items, const Catalogue* catalogue,
                               const learning::History& history,
                               std::span<const std::string_view> seed, bool repeats)
    : items_(items),
      catalogue_(catalogue),
      history_(history),
      has_seed_(!seed.empty()),
      known_seed_(KnownOf(items, seed)),
      profile_(items, history, known_seed_, repeats) {
  if (catalogue == nullptr) return;
  taste_ = has_seed_ ? catalogue->TasteOf(seed) : catalogue->TasteOf(LikedIn(history));
}

bool Recommendation::IsWhole(size_t depth) const {
  const size_t items = items_.size() + (catalogue_ != nullptr ? catalogue_->new_ids().size() : 0);
  return depth > 1 && depth * kLookalikes >= items;
}

std::vector<std::string_view> Recommendation::Propose(size_t depth) {
  std::vector<std::string_view> ids;
  if (IsWhole(depth)) {
    for (ItemIndex item = 0; item < items_.size(); ++item) ids.push_back(items_.IdOf(item));
    if (catalogue_ != nullptr) ids.append_range(catalogue_->new_ids());
    return ids;
  }
  for (const ItemIndex item : profile_.Propose(depth)) ids.push_back(items_.IdOf(item));
  if (taste_ == nullptr) return ids;
  ids.append_range(taste_->Best(depth * kLookalikes, true));
  ids.append_range(taste_->Best(depth * kLookalikes, false));
  return ids;
}

std::optional<ItemIndex> Recommendation::StandInFor(std::string_view id) const {
  return catalogue_ != nullptr ? catalogue_->StandInFor(id) : std::nullopt;
}

void Recommendation::WriteInputs(std::string_view id, std::span<double> row) const {
  const size_t signals = learning::SignalNames().size();
  const std::optional<ItemIndex> item = items_.Find(id);
  profile_.WriteSignals(item ? item : StandInFor(id), row.first(signals));
  row[signals] = taste_ ? taste_->Match(id) : NAN;
  row[signals + 1] = item ? 0 : 1;
}

double Recommendation::PlainScore(std::string_view id) const {
  const std::optional<ItemIndex> item = items_.Find(id);
  if (!HasOnlyNewSeed()) return profile_.PlainScore(item || !has_seed_ ? item : StandInFor(id));
  const double match = taste_ ? taste_->Match(id) : NAN;
  const double tie_breaker = item ? 1e-6 / (1 + *item) : 0;
  return (std::isnan(match) ? 0 : match) + tie_breaker;
}

void Recommendation::Explain(Ranking::Entry& entry, bool is_by_trees) const {
  const std::optional<ItemIndex> item = items_.Find(entry.id);
  const bool matches = taste_ && taste_->Match(entry.id) > 0;
  if (!item || (HasOnlyNewSeed() && matches)) {
    entry.reason = matches ? "attributes" : "catalogue";
  } else if (!is_by_trees && known_seed_.empty()) {
    entry.reason = "trending";
  } else {
    const learning::Profile::Cause cause = profile_.Explain(*item);
    entry.reason = learning::SourceNames()[cause.source];
    if (cause.because) entry.because = items_.IdOf(*cause.because);
  }
}

}  // namespace podium::serving
