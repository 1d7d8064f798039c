#include "stages/learning/profile/evidence.h"

#include <algorithm>
#include <limits>

namespace podium::learning {
namespace {

// These bound the cost of a request.
constexpr size_t kMostOrigins = 150;
constexpr size_t kMostNextOrigins = 30;
constexpr size_t kMostTogetherOrigins = 60;

constexpr double kLastingHalfLife = 3;
constexpr double kCurrentHalfLife = 3;
constexpr double kCurrentStepPower = 1.25;
constexpr float kDirectionLength = 16'384;

inline int32_t DotOf(const Evidence::Direction& direction, const Taste& taste) {
  int32_t sum = 0;
  for (size_t place = 0; place < taste.size(); ++place) sum += direction[place] * taste[place];
  return sum;
}

[[gnu::target_clones("avx2", "default")]] void ScoreTastes(const Evidence::Direction& direction,
                                                           const Taste* tastes, const float* priors,
                                                           std::span<float> scores) {
  for (size_t item = 0; item < scores.size(); ++item) {
    scores[item] = static_cast<float>(DotOf(direction, tastes[item])) * priors[item];
  }
}

std::optional<Evidence::Direction> MeanTaste(std::span<const Taste> tastes,
                                             std::span<const Origin> origins,
                                             float Origin::* weight) {
  std::array<float, std::tuple_size_v<Taste>> sum{};
  for (const Origin& origin : origins) {
    if (origin.item >= tastes.size()) continue;
    const Taste taste = tastes[origin.item];
    for (size_t place = 0; place < sum.size(); ++place) sum[place] += origin.*weight * taste[place];
  }
  float squares = 0;
  for (const float part : sum) squares += part * part;
  if (!std::isnormal(squares)) return std::nullopt;
  const float scale = kDirectionLength / std::sqrt(squares);
  Evidence::Direction direction;
  std::ranges::transform(sum, direction.begin(), [&](float part) { return part * scale; });
  return direction;
}

}  // namespace

std::vector<Origin> OriginsOf(const Scales& scales, const History& history,
                              std::span<const std::optional<ItemIndex>> known) {
  std::vector<Origin> origins;
  Micros newest = 0;
  Micros previous = 0;
  int steps = 0;
  for (const auto& [entry, item] : std::views::zip(history.entries, known)) {
    const float strength = scales.StrengthOf(entry.weight);
    if (!item || strength == 0) continue;
    if (origins.empty()) newest = previous = entry.time;
    steps += std::exchange(previous, entry.time) != entry.time ? 1 : 0;
    // Ages count from the person's own newest event, so that their taste outlasts an absence.
    const double age = scales.Between(entry.time, newest);
    const double current = std::pow(1 + steps, -kCurrentStepPower) / (1 + age / kCurrentHalfLife);
    origins.push_back(
        {.item = *item,
         .lasting = static_cast<float>(strength * (0.05 + 1 / (1 + age / kLastingHalfLife))),
         .current = static_cast<float>(strength * current),
         .latest = steps == 0 ? strength : 0});
    if (origins.size() == kMostOrigins) break;
  }
  return origins;
}

Evidence::Evidence(const ItemModel::Tables& tables, std::span<const Origin> origins)
    : tables_(tables),
      places_(tables.zeros.Borrow()),
      lasting_(MeanTaste(tables.tastes, origins, &Origin::lasting)),
      current_(MeanTaste(tables.tastes, origins, &Origin::current)) {
  rows_.reserve(std::min<size_t>(tables.ids.size(), 256 + origins.size() * 128) + 1);
  rows_.emplace_back();
  const auto follow = [&](const Neighbours& table, size_t most, Link link, float Origin::* first,
                          float Origin::* second) {
    for (const Origin origin : origins | std::views::take(most)) {
      for (const Neighbour neighbour : table.Of(origin.item)) {
        Row& row = Edit(neighbour.item);
        row.links[link] += origin.*first * neighbour.weight;
        row.links[link + 1] += origin.*second * neighbour.weight;
      }
    }
  };
  follow(tables.next, kMostNextOrigins, kNextLatest, &Origin::latest, &Origin::current);
  follow(tables.together, kMostTogetherOrigins, kTogether, &Origin::lasting, &Origin::current);
  follow(tables.linear, kMostOrigins, kLinear, &Origin::lasting, &Origin::current);
}

Evidence::~Evidence() {
  for (const Row& row : rows()) (*places_)[row.item] = 0;
}

std::vector<float> Evidence::SearchTastes(size_t count) const {
  if (!lasting_) return {};
  std::vector<float> scores(std::min(count, tables_.tastes.size()));
  ScoreTastes(*lasting_, tables_.tastes.data(), tables_.priors.data(), scores);
  return scores;
}

float Evidence::Cosine(const std::optional<Direction>& direction, ItemIndex item) const {
  if (!direction || item >= tables_.tastes.size()) return std::numeric_limits<float>::quiet_NaN();
  return static_cast<float>(DotOf(*direction, tables_.tastes[item])) /
         (kDirectionLength * kTasteLength);
}

}  // namespace podium::learning
