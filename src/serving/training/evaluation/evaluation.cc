#include "serving/training/evaluation/evaluation.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/memory_budget.h"
#include "base/text.h"
#include "serving/training/evaluation/outcomes.h"
#include "serving/training/interaction_loader.h"
#include "serving/training/offline_ranker.h"
#include "serving/training/trainer.h"
#include "stages/learning/horizon.h"
#include "stages/learning/items/contacts.h"

namespace podium::serving {
namespace {

/// How much of the work training is, roughly.
constexpr double kTrainingShare = 0.8;

/// Strays are sought among this many.
constexpr size_t kLatestEvents = 1000;

/// The ranking whose `learn` says which events `spec` is scored against.
Result<const project::RankingSpec*> FindJudge(const project::Project& project,
                                              const project::RankingSpec& spec) {
  if (spec.learn) return &spec;
  const project::RankingSpec* judge = nullptr;
  for (const project::RankingSpec& other : project.rankings) {
    if (other.learn && other.item == spec.item) return &other;
    if (other.learn && judge == nullptr) judge = &other;
  }
  if (judge != nullptr) return judge;
  return Fail(
      Code::kUsage,
      Format("no ranking has `learn`, so there are no events to score `{}` against", spec.name),
      "add a ranking with `learn: {from: TABLE, user: COLUMN, item: COLUMN}`");
}

/// A round time, at which a window of `horizon` still ends by the last event that is no stray.
Micros DefaultStart(const learning::Interactions& known, Micros horizon) {
  std::vector<Micros> latest(std::min(known.events.size(), kLatestEvents));
  std::ranges::partial_sort_copy(known.events | std::views::transform(&learning::Interaction::time),
                                 latest, std::greater());
  std::ranges::reverse(latest);
  const Micros last_event = learning::EndOfBulk(latest, known.events.size(), horizon);
  const Micros unit = horizon >= 7 * kDay ? kDay : horizon >= 6 * kHour ? kHour : kSecond;
  return FloorDiv(last_event + 1 - horizon, unit) * unit;
}

void SortShares(std::vector<Evaluation::Share>& shares) {
  std::erase_if(shares, [](const Evaluation::Share& each) { return !(each.share > 0); });
  std::ranges::stable_sort(shares, std::greater(), &Evaluation::Share::share);
}

class Trial {
 public:
  Trial(operations::Session& session, const EvaluationRequest& request, project::RankingSpec spec,
        const project::RankingSpec& judge)
      : session_(session), request_(request), spec_(std::move(spec)), judge_(judge) {
    if (spec_.learn && !spec_.learn->horizon) spec_.learn->horizon = request.horizon;
  }

  Result<Evaluation> Run() {
    const Outcomes outcomes = PODIUM_TRY(LoadOutcomes());
    const step::Context context = PODIUM_TRY(session_.MakeContext(result_.at));
    const learning::ModelPtr model = PODIUM_TRY(Train(context));
    PastGroups groups(context, spec_);
    const auto offline =
        PODIUM_TRY(OfflineRanker::Open(context, spec_, model, groups.At(result_.at), result_.at));
    PODIUM_TRY(Score(*offline, outcomes));
    PODIUM_TRY(NameInputs(model));
    notes_.append_range(offline->notes());
    notes_.append_range(PODIUM_TRY(groups.DescribeGaps(result_.at, "at the time of --at")));
    if (spec_.explore > 0) notes_.emplace_back("the lists are as they would be without `explore`");
    result_.notes = silver::Distinct({notes_});
    return std::move(result_);
  }

 private:
  Result<Outcomes> LoadOutcomes() {
    const step::Context context = PODIUM_TRY(session_.MakeContext(WallClock()));
    PastGroups groups(context, judge_);
    const PastGroup& histories = *PODIUM_TRY(groups.Get(judge_.learn->history));
    const auto load = [&](Micros at) {
      return RetryIfOutOfMemory(
          [&] { return LoadInteractions(histories, at, MemoryForInteractions()); });
    };
    const Micros present = std::max(context.now, histories.last_run());
    std::optional<Micros> at = request_.at;
    std::optional<Micros> horizon = request_.horizon ? request_.horizon : judge_.learn->horizon;
    if (!at || !horizon) {
      const learning::Interactions known = PODIUM_TRY(load(at.value_or(present)));
      if (known.events.empty()) return NoEvents(known.at);
      if (!horizon) horizon = learning::ChooseHorizon(known);
      if (!at) at = DefaultStart(known, *horizon);
    }
    result_.at = *at;
    result_.horizon = *horizon;
    const Micros end = *at + *horizon;
    Outcomes outcomes(PODIUM_TRY(load(end)), *at, judge_.learn->repeats, request_.k);
    if (outcomes.known_items().empty()) return NoEvents(*at);
    if (outcomes.users().empty()) return NoUsers(outcomes.last_event());
    DescribeWindow(outcomes, histories);
    return outcomes;
  }

  [[nodiscard]] std::unexpected<Error> NoEvents(Micros before) const {
    return Fail(Code::kBadInput,
                Format("{} has no event that counts before {}", judge_.learn->from.ToString(),
                       FormatInstant(before)),
                "give a later --at or a shorter --horizon, or load more events");
  }

  [[nodiscard]] std::unexpected<Error> NoUsers(Micros last_event) const {
    return Fail(
        Code::kBadInput,
        Format("no user has both an event before {} and {} from then until {}",
               FormatInstant(result_.at), judge_.learn->repeats ? "another" : "a new item",
               FormatInstant(result_.at + result_.horizon)),
        Format("the last event until then is at {}; give another --at or a longer --horizon",
               FormatInstant(last_event)));
  }

  void DescribeWindow(const Outcomes& outcomes, const PastGroup& histories) {
    if (judge_.name != spec_.name) {
      notes_.push_back(
          Format("it is scored against the events that `{}` learns from", judge_.name));
    }
    if (outcomes.last_event() < result_.at + (result_.horizon / 4 * 3)) {
      notes_.push_back(
          Format("the window has no event after {}", FormatInstant(outcomes.last_event())));
    }
    if (outcomes.share() < 1) {
      notes_.push_back(
          Format("{:.3g}% of the users are scored; a greater `memory_limit` holds more",
                 outcomes.share() * 100));
    }
    if (!histories.ShortMeasures(result_.at).empty()) {
      notes_.push_back(Format("the `retain` of {} has dropped events that were known at --at",
                              judge_.learn->from.ToString()));
    }
  }

  /// Null without `learn`.
  Result<learning::ModelPtr> Train(const step::Context& context) {
    if (!spec_.learn) return nullptr;
    const TrainingRun run{
        .progress = [&](double share) { return request_.progress(share * kTrainingShare); }};
    TrainingResult training = PODIUM_TRY(TrainRanking(context, spec_, run));
    notes_.append_range(training.notes);
    learning::Model& model = training.trained.model;
    if (!model.why_popular.empty()) {
      notes_.push_back("it serves popular items, because " + model.why_popular);
    }
    return std::make_shared<const learning::Model>(std::move(model));
  }

  Result<void> Score(OfflineRanker& offline, const Outcomes& outcomes) {
    const std::vector<std::string_view> ids(outcomes.users().begin(), outcomes.users().end());
    const sql::TempTable users = PODIUM_TRY(StoreUsers(session_.engine(), ids));
    Scoreboard ranked(request_.k);
    std::map<std::string, double, std::less<>> hits_by_source;
    double hits = 0;
    const auto add = [&](int64_t user, auto, std::span<const Ranking> lists) -> Result<void> {
      for (const Ranking& list : lists) {
        const std::vector<std::string_view> items(
            std::from_range, list.entries | std::views::transform(&Ranking::Entry::id));
        for (const size_t place : ranked.Add(items, outcomes.TargetsOf(user++))) {
          ++hits_by_source[std::string(list.entries[place].reason)];
          ++hits;
        }
      }
      const double share = static_cast<double>(user) / static_cast<double>(ids.size());
      request_.progress(kTrainingShare + (share * (1 - kTrainingShare)));
      return {};
    };
    PODIUM_TRY(offline.RankAll(users, {.k = request_.k, .explores = false}, add));

    IdSet catalogue = outcomes.known_items();
    if (const std::shared_ptr<Group>& items = offline.ranker().inputs().items) {
      for (std::string& id : PODIUM_TRY(items->Ids())) catalogue.insert(std::move(id));
    }
    result_.users = std::ssize(ids);
    result_.ranked = ranked.Scores(catalogue);
    result_.popular = outcomes.popular().Scores(catalogue);
    result_.sources.reserve(hits_by_source.size());
    for (const auto& [source, count] : hits_by_source) {
      result_.sources.push_back({source, count / hits});
    }
    SortShares(result_.sources);
    return {};
  }

  Result<void> NameInputs(const learning::ModelPtr& model) {
    std::shared_ptr<const learning::Trees> trees = model ? model->trees : nullptr;
    if (spec_.model) {
      trees = PODIUM_TRY(learning::Trees::Parse(spec_.model->text));
      notes_.push_back(Format("the figures are too high if {} was trained on events from {} on",
                              spec_.model->path, FormatInstant(result_.at)));
    }
    if (trees == nullptr) return {};
    const std::vector<double> gains = trees->Importance();
    result_.inputs.reserve(gains.size());
    for (const auto& [name, gain] : std::views::zip(trees->input_names(), gains)) {
      result_.inputs.push_back({name, gain});
    }
    SortShares(result_.inputs);
    return {};
  }

  operations::Session& session_;
  const EvaluationRequest& request_;
  project::RankingSpec spec_;
  const project::RankingSpec& judge_;
  Evaluation result_;
  std::vector<std::string> notes_;
};

}  // namespace

Result<Evaluation> Evaluate(operations::Session& session, const EvaluationRequest& request) {
  const project::RankingSpec& spec = *PODIUM_TRY(FindRanking(session.project(), request.ranking));
  const project::RankingSpec& judge = *PODIUM_TRY(FindJudge(session.project(), spec));
  return Trial(session, request, spec, judge).Run();
}

}  // namespace podium::serving
