#include <algorithm>
#include <array>

#include "app/cli/command.h"
#include "app/cli/output/progress_display.h"
#include "app/cli/output/terminal.h"
#include "app/cli/output/text_table.h"
#include "base/text.h"
#include "serving/sync/audit.h"

namespace podium::cli {
namespace {

using operations::Finding;

std::string NameOf(Finding::Status status) {
  return std::array{"ok", "broken", "not tested"}.at(std::to_underlying(status));
}

Json FindingJson(const Finding& finding) {
  return Json::Object({{"table", finding.table.ToString()},
                       {"test", finding.test},
                       {"status", NameOf(finding.status)},
                       {"detail", finding.detail},
                       {"samples", Json::Texts(finding.samples)}});
}

void PrintFindings(const std::vector<Finding>& findings) {
  TextTable table({"table", "test", "result", "detail"});
  for (const Finding& finding : findings) {
    table.AddRow({finding.table.ToString(), finding.test, NameOf(finding.status), finding.detail});
  }
  PrintLine(table.Render());
  for (const Finding& finding : findings) {
    if (!finding.samples.empty()) PrintLine("\n" + finding.table.ToString());
    for (const std::string& sample : finding.samples)
      PrintLine("  " + Printable(Abbreviate(sample, 1000)));
  }
}

Result<int> Verify(const Common& common) {
  const auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  ProgressDisplay display(session->engine());
  std::vector<Finding> findings = PODIUM_TRY(operations::Verify(*session, common.now, display));
  findings.append_range(serving::AuditServedValues(*session));
  const auto broken = std::ranges::count(findings, Finding::Status::kBroken, &Finding::status);
  const auto untested = std::ranges::count(findings, Finding::Status::kNotTested, &Finding::status);
  if (common.json) {
    PrintJson(Json::Object({{"ok", broken == 0}, {"findings", Json::List(findings, FindingJson)}}));
  } else {
    PrintFindings(findings);
  }
  if (broken > 0) {
    return Fail(
        Code::kCheckFailed, Format("{} failed", Counted(broken, "test")),
        "`podium run --full-refresh` rebuilds silver and gold; only a backup restores bronze");
  }
  if (untested > 0) Warn(Counted(untested, "table") + " could not be compared with a rebuild");
  return 0;
}

}  // namespace

Command VerifyCommand(Common& common) {
  return {Verify,
          {common.JsonOption(),
           common.NowOption("The clock to rebuild with; the last run's by default")}};
}

}  // namespace podium::cli
