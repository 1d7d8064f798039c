#include "app/cli/command.h"
#include "app/cli/output/terminal.h"
#include "base/text.h"
#include "operations/reports/explain.h"

namespace podium::cli {
namespace {

Json ExplainedJson(const operations::Explained& table) {
  return Json::Object({{"table", table.table.ToString()},
                       {"plan", table.plan},
                       {"reason", Json::TextOrNull(table.explanation.reason)},
                       {"steps", Json::Texts(table.explanation.steps)}});
}

void PrintExplained(const operations::Explained& table) {
  const auto& [is_updated, reason, steps] = table.explanation;
  PrintLine(Printable(Format("{}: {}{}", table.table.ToString(), table.plan,
                             is_updated ? "" : ", because " + reason)));
  for (const std::string& step : steps) PrintLine("  " + Printable(step));
  if (is_updated && !reason.empty()) PrintLine("  " + Printable(reason));
}

Result<int> Explain(const Common& common) {
  const auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  const auto tables = PODIUM_TRY(operations::Explain(*session, common.table));
  if (common.json) {
    PrintJson(common.table.empty() ? Json::List(tables, ExplainedJson)
                                   : ExplainedJson(tables.at(0)));
    return 0;
  }
  if (tables.empty()) Say("The project has no models");
  for (const operations::Explained& table : tables) PrintExplained(table);
  return 0;
}

}  // namespace

Command ExplainCommand(Common& common) {
  return {Explain, {common.JsonOption(), {"[TABLE]", &common.table, "Each model by default"}}};
}

}  // namespace podium::cli
