#include <algorithm>

#include "app/cli/command.h"
#include "app/cli/output/terminal.h"
#include "app/cli/output/text_table.h"
#include "base/text.h"
#include "operations/reports/health.h"
#include "operations/run/alerts/monitors.h"
#include "operations/run/validate.h"

namespace podium::cli {
namespace {

using operations::TableHealth;

std::string AgeOf(const TableHealth& table) {
  const std::string age = table.age ? operations::Roughly(*table.age) : "-";
  return table.promised_age ? Format("{} of {}", age, operations::Roughly(*table.promised_age))
                            : age;
}

std::string ChecksOf(const TableHealth& table) {
  if (table.checks.empty()) return "-";
  return Format("{} of {}",
                std::ranges::count(table.checks, "passed", &operations::LastCheck::status),
                table.checks.size());
}

std::string MonthlyDollars(double cost) {
  return cost > 0 && cost < 0.005 ? "<$0.01" : Format("${:.2f}", cost);
}

void PrintIssues(const std::vector<operations::HealthIssue>& issues) {
  for (const operations::HealthIssue& issue : issues) {
    PrintLine(Format("  {}{}\n    fix: {}", issue.breaks_promise ? "broken: " : "",
                     Printable(issue.detail), issue.fix));
  }
}

void PrintHealth(const operations::HealthReport& report) {
  const std::vector<TableHealth>& tables = report.tables;
  TextTable summary({"table", Right("score"), Right("age"), Right("checks"), Right("files"),
                     Right("small"), Right("deleted"), Right("snapshots"), Right("skew"),
                     Right("stored"), Right("a month")});
  int64_t bytes = 0;
  double cost = 0;
  for (const TableHealth& table : tables) {
    summary.AddRow({table.name.ToString(), std::to_string(table.Score()), AgeOf(table),
                    ChecksOf(table), WithThousands(table.data_files),
                    WithThousands(table.small_files), Format("{:.0f}%", table.delete_ratio * 100),
                    WithThousands(table.snapshots), Format("{:.1f}", table.skew),
                    HumanBytes(table.stored_bytes), MonthlyDollars(table.monthly_cost)});
    bytes += table.stored_bytes;
    cost += table.monthly_cost;
  }
  PrintLine(summary.Render());
  PrintLine(Format("\nIn all {}, at {} a month.", HumanBytes(bytes), MonthlyDollars(cost)));
  for (const TableHealth& table : tables) {
    if (table.issues.empty()) continue;
    PrintLine(Format("\n{}{}", table.name.ToString(),
                     table.owner.empty() ? "" : Format(" ({})", Printable(table.owner))));
    PrintIssues(table.issues);
  }
  if (report.issues.empty()) return;
  PrintLine("\nThe project");
  PrintIssues(report.issues);
}

Result<int> Health(const Common& common, bool all) {
  const auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  std::optional<lake::TableName> only;
  if (!common.table.empty()) only = PODIUM_TRY(session->ResolveName(common.table));
  operations::HealthReport report =
      PODIUM_TRY(operations::Health(*session, common.now, all || only));
  // A model may have broken since the last run. Nothing runs until it is mended.
  const Result<void> valid = operations::Validate(PODIUM_TRY(session->MakeContext(report.now)));
  if (!valid) report.issues.push_back({"project", true, valid.error().message, "podium run"});
  std::erase_if(report.tables,
                [&](const TableHealth& table) { return only && table.name != *only; });
  common.json ? PrintJson(operations::HealthJson(report)) : PrintHealth(report);
  const auto broken = std::ranges::count_if(report.tables, &TableHealth::BreaksPromise);
  if (broken == 0 && report.issues.empty()) return 0;
  return Fail(Code::kCheckFailed, Format("a promise is broken in {}",
                                         broken == 0 ? "the project" : Counted(broken, "table")));
}

}  // namespace

Command HealthCommand(Common& common) {
  const auto all = std::make_shared<bool>();
  return {Calling(Health, all),
          {common.JsonOption(),
           {"[TABLE]", &common.table, "Only this table"},
           {"--all", all.get(), "Include Podium's own bookkeeping tables"},
           common.NowOption("The clock to judge freshness by")}};
}

}  // namespace podium::cli
