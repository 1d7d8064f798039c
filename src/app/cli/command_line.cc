// Hands the declared commands to CLI11, and runs the one that was typed.

#include <CLI/CLI.hpp>

#include "app/cli/command.h"
#include "app/cli/output/terminal.h"
#include "base/text.h"
#include "base/version.h"

namespace podium::cli {
namespace {

void Declare(CLI::App& parser, const Option& option, bool has_positionals) {
  const auto add = [&]<typename T>(T* target) {
    if constexpr (std::is_same_v<T, bool>) {
      return parser.add_flag(option.Names(), *target, option.help);
    } else {
      CLI::Option* added = parser.add_option(option.Names(), *target, option.help);
      if (option.IsPositional()) return added->required(!option.usage.starts_with('['));
      if (!std::is_same_v<T, std::vector<std::string>>) return added->capture_default_str();
      // A list must not swallow the positional arguments that follow it.
      return added->allow_extra_args(!has_positionals);
    }
  };
  CLI::Option* added = std::visit(add, option.target);
  if (const std::string value = option.Value(); value.contains('|')) {
    added->check(CLI::IsMember(Split(value, "|")));
  } else if (!value.empty()) {
    added->type_name(value);
  }
  const Rules& rules = option.rules;
  if (rules.is_required) added->required();
  if (rules.splits_at_commas) added->delimiter(',');
  if (!rules.needs.empty()) added->needs(rules.needs);
  if (!rules.excludes.empty()) added->excludes(rules.excludes);
  if (rules.range)
    added->check(CLI::Range(rules.range->first, rules.range->second).description(""));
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

Result<int> Execute(int argc, char** argv) {
  Common common;
  const std::vector<Option> project_options = common.ProjectOptions();
  std::vector<ListedCommand> commands = AllCommands(common);
  for (Command& command : commands) {
    if (command.has_project) command.options.insert_range(command.options.begin(), project_options);
  }
  if (argc > 1 && argv[1] == std::string_view("complete")) {
    Print(Complete(project_options, commands, std::vector<std::string>(argv + 2, argv + argc)));
    return 0;
  }

  CLI::App app{"Podium: a lakehouse in one program, from raw files to gold Iceberg tables.",
               "podium"};
  app.set_version_flag("--version", Format("podium {}", Version()));
  app.require_subcommand(0, 1);
  for (const Option& option : project_options) Declare(app, option, false);
  for (const ListedCommand& command : commands) {
    CLI::App& parser = *app.add_subcommand(command.name, command.summary);
    const bool has_positionals = std::ranges::any_of(command.options, &Option::IsPositional);
    for (const Option& option : command.options) Declare(parser, option, has_positionals);
  }
  // Set last, so that the commands do not inherit it.
  app.footer(
      "Start with: podium init shop && cd shop && podium run\n"
      "Exit codes: 0 done, 1 failed, 2 wrong usage or project file, 3 a check failed.");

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
  PODIUM_TRY(common.Parse());
  return std::ranges::find(commands, app.get_subcommands().front()->get_name(),
                           &ListedCommand::name)
      ->run(common);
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
