#include "app/cli/commands/upkeep_commands.h"

#include "app/cli/output/progress_display.h"
#include "app/cli/output/terminal.h"
#include "app/cli/output/text_table.h"
#include "base/json.h"
#include "base/text.h"
#include "operations/run/upkeep.h"

namespace podium::cli {
namespace {

using operations::Optimized;
using upkeep::FileCounts;
using upkeep::Vacuumed;

using enum TextTable::Align;

/// Prints the errors, and gives the exit code.
template <typename Results>
int ReportErrors(const Results& results) {
  int code = 0;
  for (const auto& result : results) {
    if (!result.error) continue;
    PrintError(Within(result.name.ToString(), *result.error).error());
    code = ExitCodeFor(result.error->code);
  }
  return code;
}

Json MessageOf(const std::optional<Error>& error) { return error ? Json(error->message) : Json(); }

Json CountsJson(const FileCounts& counts) {
  return Json::Object({{"data_files", counts.data_files},
                       {"delete_files", counts.delete_files},
                       {"manifests", counts.manifests},
                       {"bytes", counts.bytes}});
}

Json OptimizedJson(const Optimized& table) {
  return Json::Object({{"name", table.name.ToString()},
                       {"before", CountsJson(table.before)},
                       {"after", CountsJson(table.after)},
                       {"error", MessageOf(table.error)}});
}

void PrintOptimized(const std::vector<Optimized>& tables) {
  TextTable summary({{"table"},
                     {"data files", kRight},
                     {"delete files", kRight},
                     {"manifests", kRight},
                     {"size", kRight}});
  for (const Optimized& table : tables) {
    if (table.before == table.after) continue;
    const auto change = [&](int64_t FileCounts::* count, std::string (*spell)(int64_t)) {
      return Format("{} to {}", spell(table.before.*count), spell(table.after.*count));
    };
    summary.AddRow({table.name.ToString(), change(&FileCounts::data_files, WithThousands),
                    change(&FileCounts::delete_files, WithThousands),
                    change(&FileCounts::manifests, WithThousands),
                    change(&FileCounts::bytes, HumanBytes)});
  }
  if (summary.pending_rows() == 0) return Say("Nothing to optimize.");
  PrintLine(summary.Render());
  Say("\nThe old files stay for time travel, until a run or `podium vacuum` expires them.");
}

int64_t BytesOf(const Vacuumed& table) {
  int64_t bytes = 0;
  for (const storage::StoredFile& file : table.files) bytes += file.size;
  return bytes;
}

Json VacuumedJson(const Vacuumed& table) {
  const auto location = [](const storage::StoredFile& file) { return file.location; };
  return Json::Object({{"name", table.name.ToString()},
                       {"rows", table.rows},
                       {"snapshots", table.snapshots},
                       {"files", Json::List(table.files, location)},
                       {"bytes", BytesOf(table)},
                       {"files_waiting", table.files_waiting},
                       {"error", MessageOf(table.error)}});
}

void PrintVacuumed(const std::vector<Vacuumed>& tables, bool applied) {
  TextTable summary({{"table"},
                     {"old rows", kRight},
                     {"snapshots", kRight},
                     {"files", kRight},
                     {"size", kRight}});
  int64_t bytes = 0;
  int64_t waiting = 0;
  for (const Vacuumed& table : tables) {
    bytes += BytesOf(table);
    waiting += table.files_waiting;
    if (table.rows == 0 && table.snapshots == 0 && table.files.empty()) continue;
    summary.AddRow({table.name.ToString(), WithThousands(table.rows),
                    WithThousands(table.snapshots), WithThousands(std::ssize(table.files)),
                    HumanBytes(BytesOf(table))});
  }
  if (summary.pending_rows() == 0) {
    Say("Nothing to remove.");
  } else {
    PrintLine(summary.Render());
    Say(applied
            ? Format("\nFreed {}.", HumanBytes(bytes))
            : Format("\nThis would free {}. Nothing was removed: add --yes.", HumanBytes(bytes)));
  }
  if (waiting > 0) {
    Say(Format("Kept {} that a reader or a writer may still need.",
               Counted(waiting, "unused file")));
  }
}

}  // namespace

Result<Micros> DurationOption(std::string_view option, const std::string& text) {
  if (text == "0") return 0;
  if (const std::optional<Micros> duration = ParseDuration(text)) return *duration;
  return Fail(Code::kUsage, Format("{}: `{}` is not a duration", option, text),
              "write it as 90s, 10m or 7d");
}

Result<int> Optimize(const Common& common, const UpkeepArguments& arguments) {
  const Micros wait = PODIUM_TRY(DurationOption("--wait", arguments.wait));
  const auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  ProgressDisplay display(session->engine());
  const auto tables = PODIUM_TRY(operations::Optimize(*session, arguments.table, wait, display));
  if (common.json) {
    PrintLine(Json::Object({{"tables", Json::List(tables, OptimizedJson)}}).text());
  } else {
    PrintOptimized(tables);
  }
  return ReportErrors(tables);
}

Result<int> Vacuum(const Common& common, const UpkeepArguments& arguments) {
  const Micros wait = PODIUM_TRY(DurationOption("--wait", arguments.wait));
  const upkeep::VacuumOptions options{PODIUM_TRY(DurationOption("--retain", arguments.retain)),
                                      arguments.yes};
  const auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  ProgressDisplay display(session->engine());
  const auto tables = PODIUM_TRY(operations::Vacuum(*session, options, wait, display));
  if (common.json) {
    PrintLine(
        Json::Object({{"applied", options.apply}, {"tables", Json::List(tables, VacuumedJson)}})
            .text());
  } else {
    PrintVacuumed(tables, options.apply);
  }
  return ReportErrors(tables);
}

}  // namespace podium::cli
