#include <algorithm>

#include "stages/learning/algebra/ease.h"
#include "stages/learning/algebra/tastes.h"
#include "stages/learning/items/covisits.h"
#include "stages/learning/items/popularity.h"

namespace podium::learning {
namespace {

// These bound a model's size and the time to fit it. The most trending items come first.
constexpr size_t kMostItems = 250'000;
constexpr size_t kMostTastes = 65'536;
constexpr size_t kMostEaseItems = 2048;
constexpr size_t kMostCovisits = 1'200'000;
constexpr size_t kMostLikes = 20'000'000;

/// As many things of `bytes` each as a fifth of the budget holds, up to `most`.
size_t Afford(const Budget& budget, size_t bytes, size_t most) {
  constexpr int64_t kLeastBudget = 16 << 20;
  return std::min(static_cast<size_t>(std::max(budget.bytes, kLeastBudget)) / 5 / bytes, most);
}

}  // namespace

Result<std::shared_ptr<const ItemModel>> ItemModel::Fit(const Interactions& interactions, Micros at,
                                                        Micros horizon, const Budget& budget,
                                                        const Progress& progress) {
  const Work work(budget.threads, progress);
  auto tables = std::make_unique<Tables>();
  const Scales& scales = tables->scales = MeasureScales(interactions, at, horizon);

  std::vector<uint32_t> items;
  double contacts = 0;
  const auto popular = PODIUM_TRY(MeasurePopularity(interactions, at, scales, work.Part(0, 0.1)));
  for (const PopularItem& item : popular | std::views::take(Afford(budget, 200, kMostItems))) {
    items.push_back(item.item);
    tables->ids.push_back(interactions.items[item.item]);
    tables->stats.push_back(item.stats);
    contacts += item.stats.users * interactions.share;
  }

  const double share = Afford(budget, 40, kMostLikes) / std::max(contacts, 1.0);
  const Likes likes =
      PODIUM_TRY(GatherLikes(interactions, at, scales, items, share, work.Part(0.1, 0.2)));
  Covisits covisits =
      PODIUM_TRY(CountCovisits(likes, Afford(budget, 32, kMostCovisits), work.Part(0.2, 0.5)));
  tables->next = std::move(covisits.next);
  tables->together = std::move(covisits.together);

  const auto linear =
      static_cast<size_t>(std::sqrt(Afford(budget, 8, kMostEaseItems * kMostEaseItems)));
  tables->linear = PODIUM_TRY(FitEase(likes, std::min(items.size(), linear), work.Part(0.5, 0.75)));
  const size_t placed = std::min(items.size(), Afford(budget, 1024, kMostTastes));
  tables->tastes = PODIUM_TRY(FitTastes(likes, placed, work.Part(0.75, 1)));
  tables->Index();
  PODIUM_TRY(work.Report(1));
  return std::make_shared<const ItemModel>(std::move(tables));
}

}  // namespace podium::learning
