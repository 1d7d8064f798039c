#include "app/cli/completion.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/engine.h"
#include "project/project.h"

namespace podium::cli {
namespace {

/// Where the words before the cursor have led.
struct Position {
  const CommandSyntax* command;
  const ArgumentSyntax* awaiting = nullptr;  ///< The option whose value comes next.
  size_t positionals = 0;
  std::string folder = ".";
};

const ArgumentSyntax* FindOption(const CommandSyntax& command, const std::string& word) {
  const auto found = std::ranges::find_if(command.arguments, [&](const ArgumentSyntax& argument) {
    return std::ranges::contains(argument.spellings, word);
  });
  return found != command.arguments.end() ? &*found : nullptr;
}

const ArgumentSyntax* FindPositional(const CommandSyntax& command, size_t index) {
  for (const ArgumentSyntax& argument : command.arguments) {
    if (argument.spellings.empty() && index-- == 0) return &argument;
  }
  return nullptr;
}

Position Follow(const CommandSyntax& program, std::span<const std::string> words) {
  Position at{&program};
  for (const std::string& word : words) {
    // Bash splits `--format=csv` into three words.
    if (word == "=") continue;
    const std::vector<CommandSyntax>& commands = at.command->commands;
    if (at.awaiting != nullptr) {
      if (std::ranges::contains(at.awaiting->spellings, "-C")) at.folder = word;
      at.awaiting = nullptr;
    } else if (word.starts_with('-') && word != "-") {
      const ArgumentSyntax* option = FindOption(*at.command, word);
      if (option != nullptr && !option->value.empty()) at.awaiting = option;
    } else if (const auto command = std::ranges::find(commands, word, &CommandSyntax::name);
               command != commands.end()) {
      at.command = &*command;
    } else {
      ++at.positionals;
    }
  }
  return at;
}

/// From the project's files, so that a Tab never waits for a remote lake.
Result<std::vector<std::string>> TablesIn(const std::string& folder) {
  const auto engine = PODIUM_TRY(sql::Engine::Open({}));
  const project::Project project = PODIUM_TRY(project::LoadProject(folder, *engine));
  std::vector<std::string> names;
  names.reserve(project.graph.size());
  for (const project::Node& node : project.graph) names.push_back(node.name.ToString());
  return names;
}

}  // namespace

std::string Complete(const CommandSyntax& program, std::span<const std::string> words) {
  if (words.empty()) return "";
  const std::string& typed = words.back();
  const Position at = Follow(program, words.first(words.size() - 1));
  std::string lines;
  const auto offer = [&](std::span<const std::string> candidates, std::string_view description) {
    for (const std::string& word : candidates) {
      if (word.starts_with(typed)) lines += Format("{}\t{}\n", word, description);
    }
  };

  const ArgumentSyntax* argument =
      at.awaiting != nullptr ? at.awaiting : FindPositional(*at.command, at.positionals);
  if (at.awaiting == nullptr && typed.starts_with('-')) {
    for (const ArgumentSyntax& option : at.command->arguments) {
      offer(option.spellings, option.description);
    }
  } else if (argument == nullptr) {
    for (const CommandSyntax& command : at.command->commands) {
      offer({&command.name, 1}, command.description);
    }
  } else if (argument->value == "FILE" || argument->value == "DIR") {
    return argument->value == "FILE" ? ":files\n" : ":folders\n";
  } else if (argument->value == "TABLE") {
    offer(TablesIn(at.folder).value_or({}), "");
  } else {
    offer(argument->choices, "");
  }
  return lines;
}

}  // namespace podium::cli
