#include "serving/ranking/ranker.h"

#include <algorithm>

#include "io/http/metrics.h"
#include "stages/features/score_inputs.h"

namespace podium::serving {
namespace {

/// The longest that a request may take for the next to count as quick.
constexpr Micros kMostQuickTime = 2'000;

Result<Ranking> ReadInputs(const Inputs& inputs, const RankRequest& request, Micros at) {
  Ranking ranking{.user = PODIUM_TRY(inputs.ReadUser(request.visitor, at))};
  ranking.items = PODIUM_TRY(inputs.ReadItems(request.items, at, Group::Purpose::kRequest));
  ranking.is_cold_start = inputs.users != nullptr && !ranking.user.row->is_found;
  return ranking;
}

/// Keeps the first `count`: highest first, null last, ties in the order of their places.
void KeepBest(std::vector<Ranking::Entry>& entries, size_t count) {
  const auto end = entries.begin() + static_cast<ptrdiff_t>(std::min(count, entries.size()));
  std::ranges::partial_sort(
      entries, end, [](const Ranking::Entry& left, const Ranking::Entry& right) {
        return left.score != right.score ? left.score > right.score : left.item < right.item;
      });
  entries.erase(end, entries.end());
}

}  // namespace

Result<std::shared_ptr<Ranker>> Ranker::Make(const project::RankingSpec& spec, Inputs inputs,
                                             Sandbox& sandbox) {
  {
    const std::scoped_lock lock(sandbox.mutex);
    PODIUM_TRY(features::BindRanking(*sandbox.engine, spec, inputs.Columns()));
  }
  return std::make_shared<Ranker>(spec, std::move(inputs), PODIUM_TRY(sql::OpenSandbox()));
}

Ranker::Ranker(const project::RankingSpec& spec, Inputs inputs, std::unique_ptr<sql::Engine> engine)
    : name_(spec.name),
      inputs_(std::move(inputs)),
      sandbox_{std::move(engine)},
      score_(MakeScorer(spec.score)),
      filter_(spec.filter ? MakeScorer(*spec.filter) : nullptr) {}

bool Ranker::IsQuick(size_t items) const {
  return items <= kMostQuickIds && !was_slow_ && score_->traits().is_quick &&
         (!filter_ || filter_->traits().is_quick);
}

Result<Ranking> Ranker::Rank(const RankRequest& request, Micros at) {
  const Micros started_at = http::SteadyClock();
  Result<Ranking> read = ReadInputs(inputs_, request, at);
  if (!read && filter_) return std::unexpected(read.error());
  Ranking ranking = read ? *std::move(read)
                         : Ranking{.user = inputs_.UnknownUser(),
                                   .items = inputs_.UnknownItems(request.items),
                                   .is_cold_start = true,
                                   .outage = read.error()};

  const auto scores = PODIUM_TRY(score_->Compute(ranking.user, ranking.items));
  Scorer::Scores passes;
  if (filter_) passes = PODIUM_TRY(filter_->Compute(ranking.user, ranking.items));
  bool has_null_verdict = false;
  ranking.entries.reserve(scores.size());
  for (size_t i = 0; i < scores.size(); ++i) {
    if (request.skips_unknown_items && !ranking.outage && !ranking.items[i].row->is_found) continue;
    if (!filter_ || passes[i] == 1) {
      ranking.entries.push_back({i, scores[i]});
    } else {
      ++ranking.filtered_out;
      has_null_verdict |= !passes[i];
    }
  }
  Result<void> checked;
  if (ranking.entries.empty() && has_null_verdict)
    checked = filter_->Check(ranking.user, ranking.items);
  KeepBest(ranking.entries, request.k);
  if (request.items.size() <= kMostQuickIds)
    was_slow_ = http::SteadyClock() - started_at > kMostQuickTime;
  if (!checked) return Within("`filter` left no item", checked.error());
  return ranking;
}

}  // namespace podium::serving
