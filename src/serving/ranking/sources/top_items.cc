#include "serving/ranking/candidates.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "project/sql_rules.h"
#include "serving/ranking/item_scores.h"

namespace podium::serving {
namespace {

constexpr size_t kItemsAtOnce = 256;
constexpr size_t kMostItems = project::kMostCandidates;

class TopItems : public CandidateSource, public std::enable_shared_from_this<TopItems> {
 public:
  TopItems(std::shared_ptr<Ranker> ranker, std::span<const project::CandidateSpec> tops)
      : ranker_(std::move(ranker)) {
    for (const auto& top : tops) tops_.emplace_back(ranker_->MakeScorer(top.sql), top.n);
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
      if (has_failed) catalogue_.reset();
      if (!has_failed || !chosen_version_) proposal_ = std::move(chosen);
      if (!has_failed) chosen_version_ = version;
      has_changed_.notify_all();
      if (has_failed && version == wanted_version_) break;
    }
  }

  [[nodiscard]] Proposal Choose(Micros at, const WorkQueues& queues) {
    Group& items = *ranker_->inputs().items;
    WriteLog::Keys written = items.write_log().Read(cursor_);
    if (written && catalogue_ && at >= catalogue_->at && !(catalogue_->is_scored && IsVolatile())) {
      std::erase_if(*written, [&](const std::string& key) { return !items.IsId(key); });
      written->append_range(catalogue_->scores.ExpiredAt(at));
      const bool has_other_ids = PODIUM_TRY(Rescore(*written, at, queues));
      if (catalogue_->is_scored == NeedsScores(catalogue_->scores.size())) {
        if (catalogue_->is_scored ? catalogue_->scores.MayHaveOtherBest() : has_other_ids) {
          catalogue_->best = Best();
        }
        return catalogue_->best;
      }
    }
    const std::vector<std::string> ids = PODIUM_TRY(items.Ids());
    catalogue_.emplace(ItemScores(std::max<size_t>(tops_.size(), 1)), NeedsScores(ids.size()), at);
    if (catalogue_->is_scored) {
      PODIUM_TRY(Rescore(ids, at, queues));
    } else {
      for (const std::string& id : ids) catalogue_->scores.Set(id, ItemScores::Item());
    }
    return catalogue_->best = Best();
  }

  [[nodiscard]] bool NeedsScores(size_t items) const {
    return !tops_.empty() || items > kMostItems;
  }

  /// Each top's, or else the score.
  [[nodiscard]] std::vector<const Scorer*> Scorers() const {
    if (tops_.empty()) return {&ranker_->score()};
    return {std::from_range,
            tops_ | std::views::transform([](const Top& top) { return top.scorer.get(); })};
  }

  /// The ranking's filter, if it is the same for everyone.
  [[nodiscard]] const Scorer* CommonFilter() const {
    const Scorer* filter = ranker_->filter();
    return filter != nullptr && !filter->traits().reads_user ? filter : nullptr;
  }

  [[nodiscard]] bool IsVolatile() const {
    const auto is_volatile = [](const Scorer* scorer) {
      return scorer != nullptr && scorer->traits().is_volatile;
    };
    return std::ranges::any_of(Scorers(), is_volatile) || is_volatile(CommonFilter());
  }

  [[nodiscard]] Proposal Best() {
    ItemScores& scores = catalogue_->scores;
    if (!catalogue_->is_scored) return std::make_shared<Candidates>(scores.Ids());
    auto candidates = std::make_shared<Candidates>();
    std::vector<ItemScores::Place> best;
    for (size_t i = 0; i < tops_.size(); ++i) best.append_range(scores.Best(i, tops_[i].count));
    if (tops_.empty()) best = scores.Best(0, kMostItems + 1);
    if (tops_.empty() && best.size() > kMostItems) {
      // A score that reads no user gives everyone this order, with its ties by id.
      const Scorer::Traits score = ranker_->score().traits();
      if (score.reads_user &&
          (best[kMostItems - 1].score == best[kMostItems].score || score.is_volatile)) {
        return NeedsCandidates(
            *ranker_, Format("the score does not say which {} are best for an unknown user",
                             WithThousands(kMostItems)));
      }
      best.pop_back();
      candidates->may_run_short = ranker_->filter() != CommonFilter();
    }
    const std::set<std::string_view> ids(std::from_range,
                                         best | std::views::transform(&ItemScores::Place::id));
    candidates->ids.assign(ids.begin(), ids.end());
    return candidates;
  }

  /// Reads these items into the catalogue, and says whether any has joined or left it.
  [[nodiscard]] Result<bool> Rescore(const std::vector<std::string>& ids, Micros at,
                                     const WorkQueues& queues) {
    catalogue_->at = at;
    ItemScores& scores = catalogue_->scores;
    bool has_other_ids = false;
    for (const auto chunk : ids | std::views::chunk(kItemsAtOnce)) {
      // Its job alone holds a ranking that has been edited or removed.
      if (queues.IsStopping() || weak_from_this().use_count() == 1)
        return Fail(Code::kBusy, "the ranking is no longer served");
      const std::vector<std::string_view> some(chunk.begin(), chunk.end());
      const auto items = PODIUM_TRY(ranker_->inputs().ReadItems(some, at, Group::Purpose::kScan));
      std::vector<ItemScores::Item> scored(items.size());
      if (catalogue_->is_scored) scored = PODIUM_TRY(Score(items));
      for (size_t i = 0; i < items.size(); ++i) {
        const size_t size = scores.size();
        scores.Set(some[i],
                   items[i].row->record ? std::optional(std::move(scored[i])) : std::nullopt);
        has_other_ids |= scores.size() != size;
      }
    }
    return has_other_ids;
  }

  /// What an unknown user gets for those of `items` that anyone may be shown.
  [[nodiscard]] Result<std::vector<ItemScores::Item>> Score(std::span<const Entity> items) const {
    const Entity user = ranker_->inputs().UnknownUser();
    Scorer::Scores passes(items.size(), 1);
    if (const Scorer* filter = CommonFilter()) passes = PODIUM_TRY(filter->Compute(user, items));
    std::vector<ItemScores::Item> scored(items.size());
    for (const Scorer* scorer : Scorers()) {
      const Scorer::Scores scores = PODIUM_TRY(scorer->Compute(user, items));
      for (size_t i = 0; i < items.size(); ++i) {
        scored[i].until = items[i].row->until;
        if (items[i].row->is_found && passes[i] == 1) scored[i].scores.push_back(scores[i]);
      }
    }
    return scored;
  }

  struct Top {
    std::unique_ptr<Scorer> scorer;
    int64_t count;
  };

  /// The items that have a record, as of `at` and `cursor_`.
  struct Catalogue {
    ItemScores scores;
    bool is_scored;  ///< Otherwise all are proposed.
    Micros at;
    Proposal best;
  };

  std::shared_ptr<Ranker> ranker_;
  std::vector<Top> tops_;
  WriteLog::Cursor cursor_;  ///< Only the running job uses these two.
  std::optional<Catalogue> catalogue_;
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
