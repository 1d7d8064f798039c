#include <algorithm>
#include <ranges>

#include "app/cli/command.h"
#include "app/cli/output/terminal.h"
#include "app/cli/output/text_table.h"
#include "base/memory_budget.h"
#include "base/text.h"
#include "project/yaml/fields.h"
#include "serving/impressions/experiment_report.h"

namespace podium::cli {
namespace {

using serving::Estimate;
using serving::ExperimentReport;
using serving::Rate;

Json EstimateJson(const std::optional<Estimate>& estimate) {
  return estimate.transform([](const Estimate& known) { return known.value; });
}

Json IntervalJson(const std::optional<Estimate>& estimate) {
  if (!estimate || !estimate->interval) return {};
  return Json::List({estimate->interval->low, estimate->interval->high});
}

std::vector<Json::Member> SuccessMembers(const Rate& rate) {
  return {{"successes", rate.successes},
          {"rate", EstimateJson(rate.rate)},
          {"interval", IntervalJson(rate.rate)},
          {"difference", EstimateJson(rate.difference)},
          {"difference_interval", IntervalJson(rate.difference)}};
}

Json VariantJson(const ExperimentReport& report, size_t index) {
  const Rate& rate = report.rates[index];
  std::vector<Json::Member> members = {{"name", report.variants[index].ranking},
                                       {"share", report.variants[index].share},
                                       {"people", rate.people},
                                       {"impressions", rate.impressions}};
  members.append_range(SuccessMembers(rate));
  members.emplace_back("by_weight", Json::List(report.by_weight, [&](const auto& breakdown) {
                         std::vector<Json::Member> own = SuccessMembers(breakdown.rates[index]);
                         own.emplace(own.begin(), "weight", breakdown.weight);
                         return Json::Object(own);
                       }));
  return Json::Object(members);
}

Json ExperimentJson(const ExperimentReport& report) {
  const auto variant = [&](size_t index) { return VariantJson(report, index); };
  const std::optional<project::Sql>& goal = report.events.goal;
  return Json::Object(
      {{"name", report.name},
       {"events", report.events.from.ToString()},
       {"goal", goal ? Json(goal->text) : Json()},
       {"window_seconds", report.events.window / kSecond},
       {"first_impression", report.first_impression.transform(FormatInstant)},
       {"last_impression", report.last_impression.transform(FormatInstant)},
       {"variants", Json::List(std::views::iota(size_t{0}, report.variants.size()), variant)},
       {"people_in_several_variants", report.people_in_several},
       {"impressions_without_person", report.impressions_without_person},
       {"impressions_under_other_weights", report.impressions_under_other_weights},
       {"sample_ratio_p", report.sample_ratio_p},
       {"sample_ratio_mismatch", report.HasSampleRatioMismatch()}});
}

/// Appends its value and its interval.
void AddEstimateCells(std::vector<std::string>& cells, const std::optional<Estimate>& estimate,
                      bool is_signed) {
  const auto percent = [&](double share) {
    return is_signed ? Format("{:+.2f}%", 100 * share) : Format("{:.2f}%", 100 * share);
  };
  cells.push_back(estimate ? percent(estimate->value) : "");
  cells.push_back(
      estimate && estimate->interval
          ? Format("{} to {}", percent(estimate->interval->low), percent(estimate->interval->high))
          : "");
}

void PrintRates(const ExperimentReport& report, const std::vector<Rate>& rates) {
  TextTable table({"variant", Right("people"), Right("impressions"), Right("successes"),
                   Right("rate"), "95% interval", Right("difference"), "95% interval"});
  for (const auto& [variant, rate] : std::views::zip(report.variants, rates)) {
    std::vector<std::string> cells = {variant.ranking, WithThousands(rate.people),
                                      WithThousands(rate.impressions),
                                      WithThousands(rate.successes)};
    AddEstimateCells(cells, rate.rate, false);
    AddEstimateCells(cells, rate.difference, true);
    table.AddRow(std::move(cells));
  }
  PrintLine(table.Render());
}

std::string SpellWindow(Micros window) {
  for (const auto& [unit, name] : {std::pair(kDay, "day"), {kHour, "hour"}, {kMinute, "minute"}}) {
    if (window % unit == 0) return Counted(window / unit, name);
  }
  return Counted(window / kSecond, "second");
}

void PrintCaveats(const ExperimentReport& report) {
  if (const int64_t people = report.people_in_several; people > 0) {
    PrintLine(Format("\n{} saw several variants, as after a login, and count in each.",
                     people == 1 ? "1 person" : WithThousands(people) + " people"));
  }
  if (const int64_t count = report.impressions_without_person; count > 0) {
    PrintLine(Format("\nLeft out: {} with no `user_id` or `anonymous_id`.",
                     Counted(count, "impression")));
  }
  if (const int64_t count = report.impressions_under_other_weights; count > 0) {
    PrintLine(Format("\nLeft out: {} under other weights. --now reports on an earlier time.",
                     Counted(count, "impression")));
  }
  if (!report.HasSampleRatioMismatch()) return;
  const auto split = [](const ExperimentReport::Variant& variant) {
    return Format("{} got {} for a share of {:.3g}%", variant.ranking,
                  WithThousands(variant.first_people), 100 * variant.share);
  };
  PrintLine(
      Format("\nSample ratio mismatch (p = {:.1g}): of the people, {}.\nA variant may have "
             "been failing, or losing its impressions. Do not trust the rates.",
             *report.sample_ratio_p, JoinEach(report.variants, ", ", split)));
}

void PrintExperiment(const ExperimentReport& report) {
  if (!report.first_impression) {
    PrintLine(
        Format("{0}: no impressions yet. Requests to /v1/rank/{0} show here after the "
               "server's next cycle, or `podium run`.",
               report.name));
    return;
  }
  const std::optional<project::Sql>& goal = report.events.goal;
  PrintLine(Format("{}: {} to {}", report.name,
                   FormatInstant(*report.first_impression / kSecond * kSecond),
                   FormatInstant(*report.last_impression / kSecond * kSecond)));
  PrintLine(Printable(Format(
      "A success is a list that led to an event of {}{} within {}.", report.events.from.ToString(),
      goal ? Format(" with {}", Trim(goal->text)) : "", SpellWindow(report.events.window))));
  PrintLine("");
  PrintRates(report, report.rates);
  for (const auto& [weight, rates] : report.by_weight) {
    PrintLine(Format("\nOnly events of weight {}:", weight));
    PrintRates(report, rates);
  }
  PrintCaveats(report);
}

Result<int> Experiments(const Common& common, const std::string& name) {
  const auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  const step::Context context = PODIUM_TRY(session->MakeContext(common.now.value_or(WallClock())));
  std::vector<std::string> names;
  std::vector<ExperimentReport> reports;
  for (const project::ExperimentSpec& spec : context.project.experiments) {
    names.push_back(spec.name);
    if (!name.empty() && spec.name != name) continue;
    reports.push_back(
        PODIUM_TRY(RetryIfOutOfMemory([&] { return serving::ReportExperiment(context, spec); })));
  }
  if (reports.empty() && !name.empty()) {
    return Fail(Code::kUsage, Format("there is no experiment `{}`", name),
                names.empty() ? "podium.yaml has no `experiments`"
                              : project::Suggest(name, names, "there are"));
  }
  if (common.json) {
    PrintJson(Json::Object({{"experiments", Json::List(reports, ExperimentJson)}}));
    return 0;
  }
  if (reports.empty()) Say("podium.yaml has no `experiments`");
  for (const ExperimentReport& report : reports) {
    if (&report != reports.data()) PrintLine("");
    PrintExperiment(report);
  }
  return 0;
}

}  // namespace

Command ExperimentsCommand(Common& common) {
  const auto name = std::make_shared<std::string>();
  return {Calling(Experiments, name),
          {common.JsonOption(),
           common.NowOption("Report only what was known before this time"),
           {"[NAME]", name.get(), "An experiment; by default all"}}};
}

}  // namespace podium::cli
