#include "operations/run/report.h"

#include <array>

namespace podium::operations {

void RunReport::WarnIfFailed(const std::string& what, const Result<void>& result) {
  if (!result) warnings.push_back(what + ": " + result.error().message);
}

std::optional<Code> RunReport::Failure() const {
  std::optional<Code> gravest;
  for (const TableReport& table : tables) {
    if (table.status == TableReport::Status::kFailed) return table.error->code;
    if (!table.outcome.problems.empty()) gravest = table.outcome.problems.front().code;
    if (table.status == TableReport::Status::kBlocked && !gravest) gravest = Code::kCheckFailed;
  }
  return gravest;
}

std::string_view NameOf(TableReport::Status status) {
  return std::array{"done", "failed", "blocked", "skipped", "held"}.at(std::to_underlying(status));
}

std::string_view NameOf(step::Action action) {
  return std::array{"none", "create", "update", "rebuild"}.at(std::to_underlying(action));
}

std::string_view NameOf(step::CheckResult::Status status) {
  return std::array{"passed", "warned", "failed", "accepted"}.at(std::to_underlying(status));
}

}  // namespace podium::operations
