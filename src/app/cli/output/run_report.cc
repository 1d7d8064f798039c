#include <algorithm>

#include "app/cli/output/progress_display.h"
#include "app/cli/output/terminal.h"
#include "app/cli/output/text_table.h"
#include "base/text.h"

namespace podium::cli {
namespace {

using operations::NameOf;
using operations::RunReport;
using operations::Seconds;
using operations::TableReport;
using Check = step::CheckResult;

std::string ResultOf(const TableReport& table) {
  if (table.status != TableReport::Status::kDone) return std::string(NameOf(table.status));
  return std::array{"up to date", "created", "updated", "rebuilt"}.at(
      std::to_underlying(table.outcome.work.action));
}

std::string Summary(const RunReport& report) {
  using Counts = step::RowCounts;
  struct Count {
    const char* title;
    int64_t Counts::* rows;
    bool always;
  };
  std::vector<Count> counts = {{"in", &Counts::read, true},
                               {"written", &Counts::written, true},
                               {"duplicate", &Counts::duplicate, true},
                               {"quarantined", &Counts::quarantined, true},
                               {"filtered", &Counts::filtered, false},
                               {"removed", &Counts::deleted, false}};
  std::erase_if(counts, [&](const Count& count) {
    const auto has_some = [&](const TableReport& table) {
      return table.outcome.rows.*count.rows > 0;
    };
    return !count.always && std::ranges::none_of(report.tables, has_some);
  });

  std::vector<TextTable::Column> columns = {"table", "result"};
  for (const Count& count : counts) columns.push_back(Right(count.title));
  columns.push_back(Right("time"));
  TextTable summary(columns);
  for (const TableReport& table : report.tables) {
    std::vector<std::string> cells = {table.name.ToString(), ResultOf(table)};
    for (const Count& count : counts) {
      const int64_t rows = table.outcome.rows.*count.rows;
      cells.push_back(rows == 0 ? "-" : WithThousands(rows));
    }
    cells.push_back(Format("{:.2f}s", Seconds(table.duration)));
    summary.AddRow(cells);
  }
  return summary.Render();
}

void PrintNotes(const TableReport& table) {
  std::vector<std::string> notes = table.outcome.notes;
  const bool is_rebuilt = table.outcome.work.action == step::Action::kRebuild;
  // A model is rebuilt as a matter of course; a table that reads bronze only for a reason.
  if (table.status == TableReport::Status::kSkipped || table.status == TableReport::Status::kHeld ||
      table.outcome.work.is_repair ||
      (is_rebuilt && table.name.role() == TableRole::kSilver && table.outcome.rows.read > 0)) {
    notes.insert(notes.begin(),
                 Format("{} because {}", ResultOf(table), table.outcome.work.reason));
  }
  if (notes.empty()) return;
  Say("\n" + Styled(Style::kBold, table.name.ToString()));
  for (const std::string& note : notes) Say("  " + Printable(note));
}

void PrintTrouble(const TableReport& table) {
  const std::string name = table.name.ToString();
  if (!table.staleness.empty()) Warn(Format("{} is stale: {}", name, table.staleness));
  for (const operations::Outage& outage : table.outages) {
    Warn(Format("{}: {}; {}", name, outage.cause.message, outage.cause.hint));
  }
  for (const Error& problem : table.outcome.problems) PrintError(Within(name, problem).error());
  for (const Check& check : table.outcome.checks) {
    if (check.status == Check::Status::kPassed) continue;
    const std::string text = Format("{}: check `{}`: {}", name, check.name, check.detail);
    if (check.status == Check::Status::kFailed) {
      Say(Styled(Style::kRed, "failed: ") + Printable(text));
    } else {
      Warn(text + (check.status == Check::Status::kAccepted ? "; accepted" : ""));
    }
    for (const std::string& row : check.samples) Say("    " + Printable(Abbreviate(row, 500)));
  }
  if (table.error) PrintError(Within(name, *table.error).error());
}

}  // namespace

void PrintRankings(std::span<const serving::RankingReport> rankings) {
  for (const serving::RankingReport& report : rankings) {
    if (const std::string line = report.Describe(); !line.empty()) Say(Printable(line));
    if (report.error) PrintError(serving::FailureAmong({&report, 1}).error());
    for (const std::string& note : report.notes) Say("  " + Printable(note));
  }
}

void PrintOutcome(const RunReport& report, std::span<const serving::RankingReport> rankings) {
  Say(Summary(report));
  for (const TableReport& table : report.tables) PrintNotes(table);
  Say("");
  for (const std::string& warning : report.warnings) Warn(warning);
  for (const TableReport& table : report.tables) PrintTrouble(table);
  PrintRankings(rankings);
  if (!report.Failure() && serving::FailureAmong(rankings))
    Say(Styled(Style::kGreen, Format("Done in {:.2f}s", Seconds(report.duration))));
}

}  // namespace podium::cli
