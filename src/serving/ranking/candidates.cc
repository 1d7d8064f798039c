#include "serving/ranking/candidates.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "project/sql_rules.h"

namespace podium::serving {
namespace {

using Entries = std::vector<Ranking::Entry>;

constexpr size_t kItemsAtOnce = 256;

class TopItems : public CandidateSource, public std::enable_shared_from_this<TopItems> {
 public:
  TopItems(std::shared_ptr<Ranker> ranker, std::span<const project::CandidateSpec> tops)
      : ranker_(std::move(ranker)) {
    for (const auto& [top, count] : tops) tops_.emplace_back(ranker_->MakeScorer(top), count);
  }

  void Refresh(const std::string& version, Micros at, WorkQueues& queues) override {
    {
      const std::scoped_lock lock(mutex_);
      wanted_version_ = version;
      wanted_at_ = at;
      if (running_since_ || chosen_version_ == version) return;
      running_since_ = std::chrono::steady_clock::now();
    }
    queues.Post("choose " + ranker_->name(), [self = shared_from_this(), &queues](bool is_refused) {
      std::unique_lock lock(self->mutex_);
      if (!is_refused) self->CatchUp(lock, queues);
      self->running_since_.reset();
      self->has_changed_.notify_all();
    });
  }

  void AwaitRefresh(std::chrono::seconds patience) override {
    std::unique_lock lock(mutex_);
    if (!running_since_) return;
    has_changed_.wait_until(lock, *running_since_ + patience, [&] { return !running_since_; });
  }

  Proposal Propose(const Visitor& /*visitor*/, std::chrono::seconds patience) override {
    std::unique_lock lock(mutex_);
    has_changed_.wait_for(lock, patience, [&] { return chosen_version_ || !running_since_; });
    return proposal_;
  }

 private:
  void CatchUp(std::unique_lock<std::mutex>& lock, const WorkQueues& queues) {
    while (chosen_version_ != wanted_version_) {
      const std::string version = wanted_version_;
      const Micros at = wanted_at_;
      lock.unlock();
      Proposal chosen = CatchExceptions([&] { return Choose(at, queues); });
      lock.lock();
      const bool has_failed = !chosen && chosen.error().code != Code::kUsage;
      if (!has_failed || !chosen_version_) proposal_ = std::move(chosen);
      if (!has_failed) chosen_version_ = version;
      has_changed_.notify_all();
      if (has_failed && version == wanted_version_) break;
    }
  }

  [[nodiscard]] Proposal Choose(Micros at, const WorkQueues& queues) const {
    constexpr size_t kMost = project::kMostCandidates;
    std::vector<std::string> ids = PODIUM_TRY(ranker_->inputs().items->Ids());
    if (tops_.empty() && ids.size() <= kMost) return std::make_shared<Candidates>(std::move(ids));

    std::vector<Entries> best = PODIUM_TRY(ScoreAll({ids.begin(), ids.end()}, at, queues));
    auto candidates = std::make_shared<Candidates>();
    for (size_t i = 0; i < tops_.size(); ++i) KeepBest(best[i], tops_[i].count);
    if (Entries& scored = best.front(); tops_.empty() && scored.size() > kMost) {
      KeepBest(scored, kMost + 1);
      // A score that reads no user gives everyone this order, with its ties by id.
      const Scorer::Traits score = ranker_->score().traits();
      if (score.reads_user &&
          (scored[kMost - 1].score == scored[kMost].score || score.is_volatile)) {
        return NeedsCandidates(
            *ranker_, Format("the score does not say which {} are best for an unknown user",
                             WithThousands(kMost)));
      }
      scored.pop_back();
      candidates->may_run_short =
          ranker_->filter() != nullptr && ranker_->filter()->traits().reads_user;
    }
    std::set<size_t> chosen;
    for (const Ranking::Entry& entry : best | std::views::join) chosen.insert(entry.item);
    for (const size_t item : chosen) candidates->ids.push_back(std::move(ids[item]));
    return candidates;
  }

  /// What each top, or else the score, gives an unknown user for the items that anyone may be
  /// shown.
  [[nodiscard]] Result<std::vector<Entries>> ScoreAll(const std::vector<std::string_view>& ids,
                                                      Micros at, const WorkQueues& queues) const {
    const Entity user = ranker_->inputs().UnknownUser();
    const Scorer* filter = ranker_->filter();
    std::vector<Entries> entries(std::max<size_t>(tops_.size(), 1));
    for (size_t first = 0; first < ids.size(); first += kItemsAtOnce) {
      // Its job alone holds a ranking that has been edited or removed.
      if (queues.IsStopping() || weak_from_this().use_count() == 1)
        return Fail(Code::kBusy, "the ranking is no longer served");
      const auto some = std::span(ids).subspan(first, std::min(kItemsAtOnce, ids.size() - first));
      const auto items = PODIUM_TRY(ranker_->inputs().ReadItems(some, at, Group::Purpose::kScan));
      Scorer::Scores passes(items.size(), 1);
      if (filter != nullptr && !filter->traits().reads_user)
        passes = PODIUM_TRY(filter->Compute(user, items));
      for (size_t top = 0; top < entries.size(); ++top) {
        const Scorer& scorer = tops_.empty() ? ranker_->score() : *tops_[top].scorer;
        const Scorer::Scores scores = PODIUM_TRY(scorer.Compute(user, items));
        for (size_t i = 0; i < items.size(); ++i) {
          if (items[i].row->is_found && passes[i] == 1)
            entries[top].push_back({first + i, scores[i]});
        }
      }
    }
    return entries;
  }

  struct Top {
    std::unique_ptr<Scorer> scorer;
    int64_t count;
  };

  std::shared_ptr<Ranker> ranker_;
  std::vector<Top> tops_;
  std::mutex mutex_;
  std::condition_variable has_changed_;
  std::string wanted_version_;
  Micros wanted_at_ = 0;
  std::optional<std::string> chosen_version_;
  std::optional<std::chrono::steady_clock::time_point> running_since_;
  Proposal proposal_ = Fail(Code::kBusy, "the ranking's candidates are still being chosen");
};

}  // namespace

std::shared_ptr<CandidateSource> MakeTopItems(std::shared_ptr<Ranker> ranker,
                                              std::span<const project::CandidateSpec> tops) {
  return std::make_shared<TopItems>(std::move(ranker), tops);
}

std::unexpected<Error> NeedsCandidates(const Ranker& ranker, std::string_view cause) {
  return Fail(Code::kUsage,
              Format("`{}` has too many items to rank them all, and {}",
                     ranker.inputs().items->name(), cause),
              Format("send `items`, or give the ranking `{}` its `candidates`, as in "
                     "`[{{top: item.views_7d, n: 1000}}]`",
                     ranker.name()));
}

}  // namespace podium::serving
