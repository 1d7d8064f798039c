#include <CLI/CLI.hpp>

#include "app/cli/command_table.h"
#include "app/cli/completion.h"
#include "app/cli/output/run_report.h"
#include "app/cli/output/terminal.h"
#include "base/text.h"
#include "serving/api/environments.h"
#include "serving/api/tier.h"

namespace podium::cli {
namespace {

constexpr auto kChangeServedValues = std::to_array<std::string_view>({"run", "rollback", "forget"});

/// What `podium complete` needs to know of a command, less what its help hides.
CommandSyntax SyntaxOf(const CLI::App& command) {
  CommandSyntax syntax{command.get_name(), command.get_description()};
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group().empty()) continue;
    ArgumentSyntax& argument = syntax.arguments.emplace_back();
    argument.description = option->get_description();
    for (const std::string& name : option->get_snames()) argument.spellings.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) argument.spellings.push_back("--" + name);
    if (option->get_items_expected_max() == 0) continue;
    // CLI11 spells a choice as `TEXT:{a,b}`.
    const std::string type = option->get_type_name();
    argument.value = option->get_positional() && type == "TEXT" ? option->get_name() : type;
    if (const size_t open = type.find('{'); open != std::string::npos) {
      argument.choices = Split(type.substr(open + 1, type.size() - open - 2), ",");
    }
  }
  for (const CLI::App* each : command.get_subcommands({})) {
    syntax.commands.push_back(SyntaxOf(*each));
  }
  return syntax;
}

std::unexpected<Error> Explain(const CLI::App& app, const CLI::ParseError& problem) {
  const CLI::App* command = app.get_subcommands().empty() ? &app : app.get_subcommands().front();
  const std::string help =
      Format("see `podium {}--help`", command == &app ? "" : command->get_name() + " ");
  const std::vector<std::string> unknown = app.remaining(true);
  if (unknown.empty()) return Fail(Code::kUsage, problem.what(), help);

  const std::string& word = unknown.front();
  std::vector<std::string> known;
  for (const CLI::Option* option : command->get_options()) known.push_back(option->get_name());
  for (const CLI::App* each : command->get_subcommands({})) known.push_back(each->get_name());
  const std::string nearest = DidYouMean(word, known);
  const char* kind = word.starts_with('-') ? "option" : command == &app ? "command" : "argument";
  return Fail(Code::kUsage, Format("unknown {} `{}`", kind, word),
              nearest.empty() ? help : nearest);
}

Result<int> CallAndSyncStore(CommandTable& commands, const std::string& name) {
  const Arguments& given = commands.given();
  const Common& common = given.common;
  const int code = PODIUM_TRY(commands.Call(name));
  if (!std::ranges::contains(kChangeServedValues, name) || given.run.dry_run) return code;
  Result<void> synced = serving::SyncSharedStore(common.where, common.now);
  if (name == "forget" && given.upkeep.yes) {
    Result<void> others = serving::SyncEnvironments(common.where, common.now);
    if (!others) synced = std::move(others);
  }
  if (synced) {
    operations::MarkTask(common.where, operations::Task::kOnline, false);
    return code;
  }
  RaiseAlert(common.where, operations::Task::kOnline, synced.error());
  PrintError(Within("the lake is written, but not the online store", synced.error()).error());
  return code != 0 ? code : ExitCodeFor(synced.error().code);
}

Result<int> Execute(int argc, char** argv) {
  CLI::App app{"Podium: a lakehouse in one program, from raw files to gold Iceberg tables.",
               "podium"};
  CommandTable commands(app);
  if (argc > 1 && argv[1] == std::string_view("complete")) {
    Print(Complete(SyntaxOf(app), std::vector<std::string>(argv + 2, argv + argc)));
    return 0;
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ParseError& problem) {
    return Explain(app, problem);
  }
  if (app.get_subcommands().empty()) {
    Say(app.help());
    return ExitCodeFor(Code::kUsage);
  }
  if (Arguments& given = commands.given(); !given.now.empty()) {
    given.common.now = ParseIsoInstant(given.now);
    if (!given.common.now) {
      return Fail(Code::kUsage, Format("--now: `{}` is not a time", given.now),
                  "write it as 2026-05-01T12:00:00Z");
    }
  }
  return CallAndSyncStore(commands, app.get_subcommands().front()->get_name());
}

}  // namespace

int Main(int argc, char** argv) {
  Result<int> code = Execute(argc, argv);
  if (const Result<void> flushed = FlushStdout(); code && !flushed)
    code = std::unexpected(flushed.error());
  if (code) return *code;
  PrintError(code.error());
  return ExitCodeFor(code.error().code);
}

}  // namespace podium::cli
