#include "operations/run/alerts/trouble.h"

#include "base/text.h"

namespace podium::operations {

std::string Trouble::Key() const {
  // A cause after the colon may be worded anew each time, and other kinds' messages hold counts.
  const bool has_subject = kind == "file" || kind == "source";
  return Format("{} {}", kind,
                has_subject ? error.message.substr(0, error.message.find(':')) : check);
}

std::vector<Trouble> TroublesOf(const TableReport& table) {
  std::vector<Trouble> troubles;
  const auto add = [&](const std::string& kind, const Error& error, const std::string& check = "") {
    troubles.push_back({kind, error, check, table.name.ToString(), table.owner});
  };
  for (const step::CheckResult& check : table.outcome.checks) {
    if (check.status != step::CheckResult::Status::kFailed) continue;
    add("check",
        {Code::kCheckFailed, Format("check `{}` failed: {}", check.name, check.detail),
         "it keeps its last good version; `podium run` shows the rows"},
        check.name);
  }
  if (table.error && troubles.empty()) add("error", *table.error);
  for (const Error& problem : table.outcome.problems) add("file", problem);
  for (const Outage& outage : table.outages) add(outage.kind, outage.cause);
  if (!table.staleness.empty())
    add("freshness", {Code::kCheckFailed, table.staleness}, "freshness");
  return troubles;
}

Trouble TroubleOf(Task task, const Error& error) { return {std::string(NameOf(task)), error}; }

Result<void> UpkeepOf(const RunReport& report) {
  if (report.warnings.empty()) return {};
  return Fail(Code::kIo, Join(report.warnings, "; "));
}

}  // namespace podium::operations
