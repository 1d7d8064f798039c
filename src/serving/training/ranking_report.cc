#include "serving/training/ranking_report.h"

#include <array>

#include "base/text.h"
#include "operations/run/report.h"

namespace podium::serving {
namespace {

Json ModelFactsJson(const learning::ModelFacts& model) {
  const auto held_out = [&](const learning::HeldOut& result) {
    return Json::Object({{"users", result.users},
                         {"ndcg", result.ndcg},
                         {"popular_ndcg", result.popular_ndcg},
                         {"lift", model.Lift()},
                         {"in_service_ndcg", result.in_service_ndcg}});
  };
  return Json::Object({{"version", Json::TextOrNull(model.version)},
                       {"trained_at", FormatInstant(model.trained_at)},
                       {"events", model.events},
                       {"why_popular", Json::TextOrNull(model.why_popular)},
                       {"held_out", model.held_out.transform(held_out)}});
}

}  // namespace

void RankingReport::NoteFailure(const Result<void>& result) {
  if (result) return;
  status = Status::kFailed;
  error = result.error();
}

std::string RankingReport::Describe() const {
  switch (status) {
    case Status::kTrained:
      return Format("Trained `{}` in {:.1f}s on {}", name, operations::Seconds(duration),
                    model->Describe());
    case Status::kRefused:
      return Format("`{}` keeps model {}, and the new one is not published: {}", name,
                    model->version, objection);
    case Status::kSkipped:
    case Status::kHeld:
      return Format("`{}` is not trained, because {}", name, reason);
    default:
      return "";
  }
}

std::string_view NameOf(RankingReport::Status status) {
  return std::array{"up_to_date", "due", "trained", "refused", "failed", "skipped", "held"}.at(
      std::to_underlying(status));
}

Result<void> FailureAmong(std::span<const RankingReport> reports) {
  for (const RankingReport& report : reports) {
    if (report.error) return Within(Format("cannot train `{}`", report.name), *report.error);
  }
  return {};
}

Json RankingReportJson(const RankingReport& report) {
  return Json::Object({{"name", report.name},
                       {"status", NameOf(report.status)},
                       {"reason", Json::TextOrNull(report.reason)},
                       {"model", report.model.transform(ModelFactsJson)},
                       {"refused", report.refused.transform(ModelFactsJson)},
                       {"objection", Json::TextOrNull(report.objection)},
                       {"notes", Json::Texts(report.notes)},
                       {"seconds", operations::Seconds(report.duration)},
                       {"error", report.error.transform(operations::ErrorJson)}});
}

}  // namespace podium::serving
