#pragma once

// The shells' scripts hold no list of commands: at each Tab they ask `podium complete`.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace podium::cli {

/// An option, or a positional argument if it has no `spellings`.
struct ArgumentSyntax {
  std::vector<std::string> spellings;  ///< Such as `-o` and `--out`.
  std::string description;
  std::string value;  ///< What it takes, such as `FILE`, `DIR` or `TABLE`; empty for a flag.
  std::vector<std::string> choices;
};

struct CommandSyntax {
  std::string name;
  std::string description;
  std::vector<ArgumentSyntax> arguments;
  std::vector<CommandSyntax> commands;
};

/// What the last of `words` may become: a line for each, as the word, a tab and its description.
/// The one line `:files` or `:folders` leaves it to the shell. `words` follow the program's name.
std::string Complete(const CommandSyntax& program, std::span<const std::string> words);

}  // namespace podium::cli
