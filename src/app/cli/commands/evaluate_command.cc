#include <atomic>

#include "app/cli/command.h"
#include "app/cli/output/progress_display.h"
#include "app/cli/output/terminal.h"
#include "app/cli/output/text_table.h"
#include "base/text.h"
#include "serving/training/evaluation/evaluation.h"

namespace podium::cli {
namespace {

using serving::Evaluation;

/// JSON has all of them.
constexpr size_t kMostInputsShown = 10;

struct EvaluateArguments {
  std::string ranking;
  std::string at;
  std::string horizon;
  int64_t k = 10;
};

Result<serving::EvaluationRequest> EvaluationRequestOf(const EvaluateArguments& arguments) {
  serving::EvaluationRequest request{.ranking = arguments.ranking,
                                     .at = ParseIsoInstant(arguments.at),
                                     .k = static_cast<size_t>(arguments.k)};
  if (!request.at && !arguments.at.empty()) {
    return Fail(Code::kUsage, Format("--at: `{}` is not a time", arguments.at),
                "write it as 2026-05-01T12:00:00Z");
  }
  if (!arguments.horizon.empty()) {
    request.horizon = PODIUM_TRY(DurationOption("--horizon", arguments.horizon, kSecond));
  }
  return request;
}

/// As `--horizon` takes it.
std::string HorizonText(Micros horizon) {
  for (const auto& [unit, letter] : {std::pair(kDay, 'd'), {kHour, 'h'}, {kMinute, 'm'}}) {
    if (horizon % unit == 0) return Format("{}{}", horizon / unit, letter);
  }
  return Format("{}s", horizon / kSecond);
}

std::vector<Json::Member> ScoreMembers(const serving::ListScores& scores) {
  const auto [low, high] = scores.ndcg_interval;
  return {{"recall", scores.recall},
          {"ndcg", scores.ndcg},
          {"ndcg_interval", Json::List({Json(low), Json(high)})},
          {"coverage", scores.coverage}};
}

Json SharesJson(const std::vector<Evaluation::Share>& shares) {
  std::vector<Json::Member> members;
  members.reserve(shares.size());
  for (const auto& [name, share] : shares) members.emplace_back(name, share);
  return Json::Object(members);
}

Json EvaluationJson(const EvaluateArguments& arguments, const Evaluation& evaluation) {
  std::vector<Json::Member> members = {{"ranking", arguments.ranking},
                                       {"at", FormatInstant(evaluation.at)},
                                       {"horizon", HorizonText(evaluation.horizon)},
                                       {"k", arguments.k},
                                       {"users", evaluation.users}};
  members.append_range(ScoreMembers(evaluation.ranked));
  members.emplace_back("popularity", Json::Object(ScoreMembers(evaluation.popular)));
  members.emplace_back("sources", SharesJson(evaluation.sources));
  members.emplace_back("inputs", SharesJson(evaluation.inputs));
  members.emplace_back("notes", Json::Texts(evaluation.notes));
  return Json::Object(members);
}

void PrintShares(const char* what, const char* of, std::span<const Evaluation::Share> shares) {
  if (shares.empty()) return;
  TextTable table({what, Right(of)});
  for (const auto& [name, share] : shares) table.AddRow({name, Format("{:.1f}%", share * 100)});
  PrintLine("\n" + table.Render());
}

void PrintEvaluation(const EvaluateArguments& arguments, const Evaluation& evaluation) {
  PrintLine(Format("{} in the {} from {}\n", Counted(evaluation.users, "user"),
                   HorizonText(evaluation.horizon), FormatInstant(evaluation.at)));
  TextTable table({"lists",
                   {Format("recall@{}", arguments.k), true},
                   {Format("NDCG@{}", arguments.k), true},
                   "95% interval",
                   Right("coverage")});
  const auto add = [&](const std::string& name, const serving::ListScores& scores) {
    const auto [low, high] = scores.ndcg_interval;
    table.AddRow({name, Format("{:.4f}", scores.recall), Format("{:.4f}", scores.ndcg),
                  Format("{:.4f} to {:.4f}", low, high), Format("{:.1f}%", scores.coverage * 100)});
  };
  add(arguments.ranking, evaluation.ranked);
  add("popularity", evaluation.popular);
  PrintLine(table.Render());
  PrintShares("source", "hits", evaluation.sources);
  const std::span inputs = evaluation.inputs;
  PrintShares("input", "gain", inputs.first(std::min(inputs.size(), kMostInputsShown)));
}

Result<int> Evaluate(const Common& common, const EvaluateArguments& arguments) {
  serving::EvaluationRequest request = PODIUM_TRY(EvaluationRequestOf(arguments));
  const auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  std::atomic<double> done = 0;
  request.progress = [&](double share) {
    done = share;
    return true;
  };
  ProgressDisplay display(session->engine());
  const lake::TableName label{"evaluating", arguments.ranking};
  display.Started(label, [&] { return done.load(); });
  Result<Evaluation> evaluated = serving::Evaluate(*session, request);
  display.Finished({.name = label});
  const Evaluation evaluation = PODIUM_TRY(std::move(evaluated));
  if (common.json) {
    PrintJson(EvaluationJson(arguments, evaluation));
  } else {
    PrintEvaluation(arguments, evaluation);
  }
  PODIUM_TRY(FlushStdout());
  for (const std::string& note : evaluation.notes) Say(Styled(Style::kDim, Printable(note)));
  return 0;
}

}  // namespace

Command EvaluateCommand(Common& common) {
  const auto given = std::make_shared<EvaluateArguments>();
  const Rules length{.range = std::pair(1, project::kMostCandidates)};
  return {Calling(Evaluate, given),
          {common.JsonOption(),
           {"RANKING", &given->ranking},
           {"--at TIME", &given->at,
            "Train and rank with what was known then; by default a horizon before the last event"},
           {"--horizon DURATION", &given->horizon,
            "How much of what followed to score against; by default the ranking's own"},
           {"-k,--k K", &given->k, "How many items each user gets", length}}};
}

}  // namespace podium::cli
