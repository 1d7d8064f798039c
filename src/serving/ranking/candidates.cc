#include "serving/ranking/candidates.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "project/specs/ranking_spec.h"

namespace podium::serving {
namespace {

using Entries = std::vector<Ranking::Entry>;

constexpr size_t kItemsAtOnce = 256;

/// What each of `orders` gives an unknown user, for the items that anyone may be shown.
Result<std::vector<Entries>> ScoreAll(Ranker& ranker, std::span<const Scorer* const> orders,
                                      const std::vector<std::string>& ids, Micros at,
                                      const std::function<bool()>& is_wanted) {
  const Subject user = ranker.UnknownUser();
  const Scorer* filter = ranker.filter();
  const std::vector<std::string_view> all(ids.begin(), ids.end());
  std::vector<Entries> entries(orders.size());
  for (size_t first = 0; first < all.size(); first += kItemsAtOnce) {
    if (!is_wanted()) return Fail(Code::kBusy, "the ranking is no longer served");
    const auto some = std::span(all).subspan(first, std::min(kItemsAtOnce, all.size() - first));
    const std::vector<Subject> items =
        ranker.Items(some, PODIUM_TRY(ranker.item_group().ReadOnce(some, at)));
    std::vector<std::optional<double>> passes(items.size(), 1);
    if (filter != nullptr && !filter->ReadsUser())
      passes = PODIUM_TRY(filter->Compute(user, items));
    for (size_t order = 0; order < orders.size(); ++order) {
      const auto scores = PODIUM_TRY(orders[order]->Compute(user, items));
      for (size_t i = 0; i < items.size(); ++i) {
        if (items[i].row->is_found && passes[i] == 1)
          entries[order].push_back({first + i, scores[i]});
      }
    }
  }
  return entries;
}

}  // namespace

std::unexpected<Error> NeedsCandidates(const Ranker& ranker, std::string_view cause) {
  return Fail(
      Code::kUsage,
      Format("`{}` has too many items to rank them all, and {}", ranker.item_group().name(), cause),
      Format("send `items`, or give the ranking `{}` its `candidates`, as in "
             "`[{{top: item.views_7d, n: 1000}}]`",
             ranker.name()));
}

Result<Candidates> ChooseCandidates(Ranker& ranker, size_t most, Micros at,
                                    const std::function<bool()>& is_wanted) {
  std::vector<std::string> ids = PODIUM_TRY(ranker.item_group().Ids());
  if (ranker.tops().empty() && ids.size() <= most) return Candidates{std::move(ids)};

  std::vector<const Scorer*> orders;
  orders.reserve(ranker.tops().size());
  for (const Ranker::Top& top : ranker.tops()) orders.push_back(top.scorer.get());
  if (orders.empty()) orders.push_back(&ranker.score());
  std::vector<Entries> best = PODIUM_TRY(ScoreAll(ranker, orders, ids, at, is_wanted));

  Candidates candidates;
  for (size_t i = 0; i < ranker.tops().size(); ++i) KeepBest(best[i], ranker.tops()[i].count);
  if (Entries& scored = best.front(); ranker.tops().empty() && scored.size() > most) {
    KeepBest(scored, most + 1);
    // A score that reads no user gives everyone this order, with its ties by id.
    const Scorer& score = ranker.score();
    if (score.ReadsUser() && (scored[most - 1].score == scored[most].score || score.IsVolatile())) {
      return NeedsCandidates(ranker,
                             Format("the score does not say which {} are best for an unknown user",
                                    WithThousands(static_cast<int64_t>(most))));
    }
    scored.pop_back();
    candidates.may_run_short = ranker.filter() != nullptr && ranker.filter()->ReadsUser();
  }
  std::set<size_t> chosen;
  for (const Ranking::Entry& entry : best | std::views::join) chosen.insert(entry.item);
  candidates.ids.reserve(chosen.size());
  for (const size_t item : chosen) candidates.ids.push_back(std::move(ids[item]));
  return candidates;
}

void DefaultCandidates::Refresh(const std::string& version, Micros at, Lanes& lanes) {
  {
    const std::scoped_lock lock(mutex_);
    wanted_version_ = version;
    wanted_at_ = at;
    if (running_since_ || chosen_version_ == version) return;
    running_since_ = std::chrono::steady_clock::now();
  }
  lanes.Post("choose " + ranker_->name(), [self = shared_from_this(), &lanes](bool is_refused) {
    if (!is_refused) return self->Choose(lanes);
    const std::scoped_lock lock(self->mutex_);
    self->running_since_.reset();
    self->has_changed_.notify_all();
  });
}

void DefaultCandidates::Choose(const Lanes& lanes) {
  // Its job alone holds a ranking that has been edited or removed.
  const auto is_wanted = [&] { return !lanes.IsStopping() && weak_from_this().use_count() > 1; };
  std::unique_lock lock(mutex_);
  while (chosen_version_ != wanted_version_) {
    const std::string version = wanted_version_;
    const Micros at = wanted_at_;
    lock.unlock();
    Choice choice;
    try {
      choice = ChooseCandidates(*ranker_, project::kMostCandidates, at, is_wanted)
                   .transform([](Candidates chosen) {
                     return std::make_shared<const Candidates>(std::move(chosen));
                   });
    } catch (const std::exception& problem) {
      choice = Fail(Code::kIo, problem.what());
    }
    lock.lock();
    const bool has_failed = !choice && choice.error().code != Code::kUsage;
    if (!has_failed || !chosen_version_) choice_ = std::move(choice);
    if (!has_failed) chosen_version_ = version;
    has_changed_.notify_all();
    if (has_failed && version == wanted_version_) break;
  }
  running_since_.reset();
  has_changed_.notify_all();
}

void DefaultCandidates::AwaitRefresh(std::chrono::seconds patience) {
  std::unique_lock lock(mutex_);
  if (!running_since_) return;
  has_changed_.wait_until(lock, *running_since_ + patience, [&] { return !running_since_; });
}

DefaultCandidates::Choice DefaultCandidates::Get(std::chrono::seconds patience) {
  std::unique_lock lock(mutex_);
  has_changed_.wait_for(lock, patience, [&] { return chosen_version_ || !running_since_; });
  return choice_;
}

}  // namespace podium::serving
