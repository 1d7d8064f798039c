#include "stages/learning/profile/signals.h"

#include <algorithm>
#include <limits>

namespace podium::learning {
namespace {

constexpr double kNoSignal = std::numeric_limits<double>::quiet_NaN();

struct SignalKind {
  std::string_view name;
  int direction = 0;
};

/// In the order in which `Write` gives them.
constexpr auto kSignalKinds = std::to_array<SignalKind>({
    {"history_items"},
    {"history_recent"},
    {"history_idle"},
    {"history_popularity"},
    {"history_trend"},

    {"trending", 1},
    {"popular_now", 1},
    {"popular_short", 1},
    {"popular_medium"},
    {"popular_ever"},
    {"adoption_now", 1},
    {"adoption_short", 1},
    {"adoption_medium", 1},
    {"trend_short"},
    {"trend_long"},
    {"item_age"},
    {"item_strength"},
    {"item_repeats"},
    {"popularity_gap"},

    {"next_latest", 1},
    {"next", 1},
    {"next_relative", 1},
    {"together", 1},
    {"together_relative", 1},
    {"together_now", 1},
    {"linear", 1},
    {"linear_relative", 1},
    {"linear_now", 1},
    {"linear_trend", 1},
    {"taste", 1},
    {"taste_now", 1},
    {"taste_trending", 1},
    {"blend", 1},

    {"own_age"},
    {"own_place"},
    {"own_weight"},
});

template <typename T>
constexpr auto ColumnOfKinds(T SignalKind::* member) {
  std::array<T, kSignalKinds.size()> column;
  std::ranges::transform(kSignalKinds, column.begin(), member);
  return column;
}

}  // namespace

std::span<const std::string_view> SignalNames() {
  static constexpr auto kNames = ColumnOfKinds(&SignalKind::name);
  return kNames;
}

std::span<const int> SignalDirections() {
  static constexpr auto kDirections = ColumnOfKinds(&SignalKind::direction);
  return kDirections;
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

  if (!history.entries.empty()) now_ = std::max(now_, history.entries.front().time);
  recent_items_ = std::ranges::count_if(history.entries, [&](const History::Entry& entry) {
    return tables.scales.Between(entry.time, now_) < 1;
  });
  double weights = 0;
  double shares = 0;
  double trends = 0;
  for (const Origin& origin : origins) {
    const ItemStats& stats = tables.stats[origin.item];
    weights += origin.lasting;
    shares += origin.lasting * std::log(stats.share + 1e-9);
    trends += origin.lasting * TrendOf(stats);
  }
  usual_share_ = weights > 0 ? std::exp(shares / weights) : kNoSignal;
  usual_trend_ = weights > 0 ? trends / weights : kNoSignal;
}

void Signals::Write(std::optional<ItemIndex> item, std::span<double> signals) const {
  PODIUM_CHECK(signals.size() >= kSignalKinds.size());
  std::ranges::fill(signals.first(kSignalKinds.size()), kNoSignal);
  auto next = signals.begin();
  const auto put = [&](auto... values) { ((*next++ = values), ...); };
  const Scales& scales = tables_.scales;
  const std::vector<History::Entry>& entries = history_.entries;

  put(entries.size(), recent_items_,
      entries.empty() ? kNoSignal : scales.Between(entries.front().time, now_), usual_share_,
      usual_trend_);
  if (!item) return;

  const ItemStats& stats = tables_.stats[*item];
  const double trend = TrendOf(stats);
  put(stats.trending, stats.recent[0], stats.recent[1], stats.recent[2], stats.share,
      stats.adoption[0], stats.adoption[1], stats.adoption[2], stats.recent[0] / (stats.recent[2] + 1e-9), trend, stats.age, stats.strength,
      stats.repeats, stats.share / usual_share_);

  const Evidence::Row& row = evidence_.Of(*item);
  const double taste = evidence_.LastingTaste(*item);
  put(row.links[kNextLatest], row.links[kNext], Relative(row, kNext));
  put(row.links[kTogether], Relative(row, kTogether), Relative(row, kTogetherNow));
  put(row.links[kLinear], Relative(row, kLinear), Relative(row, kLinearNow),
      Relative(row, kLinear) * trend);
  put(taste, evidence_.CurrentTaste(*item), taste * std::sqrt(stats.trending));
  put((0.1 + Relative(row, kNext) + Relative(row, kTogether) + Relative(row, kLinear)) *
      std::sqrt(stats.trending));
  if (row.entry < 0) return;

  const History::Entry& own = entries[row.entry];
  put(scales.Between(own.time, now_), row.entry, std::clamp(own.weight / scales.weight, -1e6, 1e6));
}

}  // namespace podium::learning
