#include "app/cli/command.h"
#include "app/cli/output/progress_display.h"
#include "app/cli/output/terminal.h"
#include "app/cli/output/text_table.h"
#include "base/text.h"
#include "operations/run/upkeep.h"

namespace podium::cli {
namespace {

using operations::Optimized;
using upkeep::FileCounts;
using upkeep::Vacuumed;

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
  TextTable summary(
      {"table", Right("data files"), Right("delete files"), Right("manifests"), Right("size")});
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
  TextTable summary(
      {"table", Right("old rows"), Right("snapshots"), Right("files"), Right("size")});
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

Result<int> Optimize(const Common& common) {
  const auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  ProgressDisplay display(session->engine());
  const auto tables =
      PODIUM_TRY(operations::Optimize(*session, common.table, common.wait, display));
  if (common.json) {
    PrintJson(Json::Object({{"tables", Json::List(tables, OptimizedJson)}}));
  } else {
    PrintOptimized(tables);
  }
  return ReportErrors(tables);
}

Result<int> Vacuum(const Common& common, const std::string& retain, bool apply) {
  const upkeep::VacuumOptions options{PODIUM_TRY(DurationOption("--retain", retain)), apply};
  const auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  ProgressDisplay display(session->engine());
  const auto tables = PODIUM_TRY(operations::Vacuum(*session, options, common.wait, display));
  if (common.json) {
    PrintJson(
        Json::Object({{"applied", options.apply}, {"tables", Json::List(tables, VacuumedJson)}}));
  } else {
    PrintVacuumed(tables, options.apply);
  }
  return ReportErrors(tables);
}

}  // namespace

Command OptimizeCommand(Common& common) {
  return {
      Optimize,
      {common.JsonOption(), {"[TABLE]", &common.table, "Only this table"}, common.WaitOption()}};
}

Command VacuumCommand(Common& common) {
  const auto retain = std::make_shared<std::string>("7d");
  const auto yes = std::make_shared<bool>();
  return {Calling(Vacuum, retain, yes),
          {common.JsonOption(),
           {"--retain DURATION", retain.get(), "How far back time travel must go on working"},
           {"-y,--yes", yes.get(), "Do it; without this it only shows what would go"},
           common.WaitOption()}};
}

}  // namespace podium::cli
