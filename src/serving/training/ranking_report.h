#pragma once

#include "base/json.h"
#include "stages/learning/table/stored_model.h"

namespace podium::serving {

/// What became of a ranking's model in a run or a training.
struct RankingReport {
  enum class Status {
    kUpToDate,
    kDue,  ///< It is yet to be trained.
    kTrained,
    kRefused,  ///< The new model did worse, so the old one stays.
    kFailed,
    kSkipped,  ///< A table that it reads was not published, or the training was overtaken.
    kHeld,     ///< Since it was rolled back.
  };

  std::string name;
  Status status = Status::kUpToDate;
  std::string reason;                         ///< Why it was trained, skipped or held.
  std::optional<learning::ModelFacts> model;  ///< The one in service.
  std::optional<learning::ModelFacts> refused;
  std::string objection;
  std::vector<std::string> notes;
  std::optional<Error> error;
  Micros duration = 0;

  /// Makes it a failure if `result` is one.
  void NoteFailure(const Result<void>& result);

  /// One line for users; empty if it is up to date or has failed.
  [[nodiscard]] std::string Describe() const;
};

std::string_view NameOf(RankingReport::Status status);

/// The first of their errors, with its ranking's name.
Result<void> FailureAmong(std::span<const RankingReport> reports);

Json RankingReportJson(const RankingReport& report);

}  // namespace podium::serving
