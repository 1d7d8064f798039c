#include "stages/learning/profile/signals.h"

#include <algorithm>
#include <limits>

namespace podium::learning {
namespace {

constexpr float kNoSignal = std::numeric_limits<float>::quiet_NaN();

/// In the order in which `Write` gives them.
constexpr auto kSignalNames = std::to_array<std::string_view>(
    {// The person.
     "history_items", "history_recent", "history_idle", "history_popularity", "history_trend",
     // The item.
     "trending", "popular_now", "popular_short", "popular_medium", "popular_ever", "adoption_now",
     "adoption_short", "adoption_medium", "trend", "item_novelty", "item_strength", "item_repeats",
     // How far this kind of person likes this kind of item.
     "popularity_gap", "trend_match", "trend_if_idle", "trending_if_idle", "trending_if_active",
     "popular_if_active",
     // The sources.
     "next_latest", "next", "next_relative", "together", "together_relative", "together_now",
     "linear", "linear_relative", "linear_now", "taste", "taste_now",
     // The person's own events with the item.
     "own", "own_age", "own_place", "own_weight"});

/// A logarithm that is 0 at 0, and bends at `knee`.
float Soften(double value, float knee) {
  return value > 0 ? std::log(1 + static_cast<float>(value) / knee) : 0;
}

/// Ages are capped, so that a stray event lies no further out than the ones that were learned from.
float SoftenAge(double age) { return Soften(std::min(age, 100.0), 0.05F); }

float SoftenShare(float share) { return Soften(share, 2e-5F); }

}  // namespace

std::span<const std::string_view> SignalNames() { return kSignalNames; }

bool IsRisingSignal(size_t place) {
  constexpr auto kRising = std::to_array<std::string_view>(
      {"trending", "popular_now", "popular_short", "adoption_now", "adoption_short",
       "adoption_medium", "trend", "next_latest", "next", "linear", "linear_relative", "taste"});
  return place < kSignalNames.size() && std::ranges::contains(kRising, kSignalNames[place]);
}

Signals::Signals(const ItemModel::Tables& tables, const History& history,
                 std::span<const Origin> origins, const Evidence& evidence)
    : tables_(tables), history_(history), evidence_(evidence), now_(tables.scales.end) {
  std::array<float, kLinks> tops{};
  for (const Evidence::Row& row : evidence.rows()) {
    if (row.is_barred) continue;
    for (size_t link = 0; link < kLinks; ++link) tops[link] = std::max(tops[link], row.links[link]);
  }
  std::ranges::transform(tops, inverse_tops_.begin(),
                         [](float top) { return top > 1e-20F ? 1 / top : 0; });

  const Micros newest = history.entries.empty() ? now_ : history.entries.front().time;
  now_ = std::max(now_, newest);
  const auto is_recent = [&](const History::Entry& entry) {
    return tables.scales.Between(entry.time, now_) < 1;
  };
  items_ = Soften(history.entries.size(), 1);
  recent_items_ = Soften(std::ranges::count_if(history.entries, is_recent), 1);
  idle_ = SoftenAge(tables.scales.Between(newest, now_));

  float weights = 0;
  for (const Origin& origin : origins) {
    const ItemStats& stats = tables.stats[origin.item];
    weights += origin.lasting;
    usual_popularity_ += origin.lasting * SoftenShare(stats.share);
    usual_trend_ += origin.lasting * TrendOf(stats);
  }
  usual_popularity_ = weights > 0 ? usual_popularity_ / weights : kNoSignal;
  usual_trend_ = weights > 0 ? std::log(usual_trend_ / weights + 0.1F) : kNoSignal;
}

void Signals::Write(std::optional<ItemIndex> item, std::span<double> signals) const {
  PODIUM_CHECK(signals.size() >= kSignalNames.size());
  std::ranges::fill(signals.first(kSignalNames.size()), kNoSignal);
  auto next = signals.begin();
  const auto put = [&](auto... values) { ((*next++ = values), ...); };

  put(items_, recent_items_, idle_, usual_popularity_, usual_trend_);
  if (!item) return;

  const ItemStats& stats = tables_.stats[*item];
  const float trending = SoftenShare(stats.trending);
  const float ever = SoftenShare(stats.share);
  const float trend = std::log(TrendOf(stats) + 0.05F);
  put(trending, SoftenShare(stats.recent[0]), SoftenShare(stats.recent[1]),
      SoftenShare(stats.recent[2]), ever);
  for (const float share : stats.adoption) put(SoftenShare(share));
  put(trend, stats.novelty, Soften(stats.strength, 0.1F), Soften(stats.repeats, 0.01F));

  // Both are near 0 for a person who is neither the one way nor the other.
  const float idle = idle_ / 2 - 1;
  const float active = items_ / 2 - 1;
  put(std::pow(ever - usual_popularity_, 2.0F), trend * usual_trend_, trend * idle, trending * idle,
      trending * active, ever * active);

  const Evidence::Row& row = evidence_.Of(*item);
  const auto relative = [&](Link link) { return Soften(Relative(row, link), 0.1F); };
  put(Soften(row.links[kNextLatest], 0.02F), Soften(row.links[kNext], 0.05F), relative(kNext));
  put(Soften(row.links[kTogether], 0.02F), relative(kTogether), relative(kTogetherNow));
  put(Soften(row.links[kLinear], 0.01F), relative(kLinear), relative(kLinearNow));
  put(evidence_.LastingTaste(*item), evidence_.CurrentTaste(*item));
  put(row.entry < 0 ? 0 : 1);
  if (row.entry < 0) return;

  const History::Entry& own = history_.entries[row.entry];
  put(SoftenAge(tables_.scales.Between(own.time, now_)), Soften(row.entry, 1),
      tables_.scales.StrengthOf(own.weight));
}

}  // namespace podium::learning
