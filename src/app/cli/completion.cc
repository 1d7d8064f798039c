#include <algorithm>

#include "app/cli/command.h"
#include "base/text.h"

namespace podium::cli {
namespace {

/// Where the words before the cursor have led.
struct Position {
  const std::vector<Option>* options;
  bool has_command = false;
  const Option* awaiting = nullptr;  ///< The option whose value comes next.
  size_t positionals = 0;
  std::string folder = ".";
};

/// Null if `word` is a flag, or no option at all.
const Option* FindOptionWithValue(const std::vector<Option>& options, const std::string& word) {
  const auto found = std::ranges::find_if(options, [&](const Option& option) {
    return !std::holds_alternative<bool*>(option.target) &&
           std::ranges::contains(Split(option.Names(), ","), word);
  });
  return found != options.end() ? &*found : nullptr;
}

const Option* FindPositional(const std::vector<Option>& options, size_t index) {
  for (const Option& option : options) {
    if (option.IsPositional() && index-- == 0) return &option;
  }
  return nullptr;
}

Position Follow(Position at, const std::vector<ListedCommand>& commands,
                std::span<const std::string> words) {
  for (const std::string& word : words) {
    // Bash splits `--format=csv` into three words.
    if (word == "=") continue;
    const auto command = std::ranges::find(commands, word, &ListedCommand::name);
    if (at.awaiting != nullptr) {
      if (at.awaiting->Names() == "-C") at.folder = word;
      at.awaiting = nullptr;
    } else if (word.starts_with('-') && word != "-") {
      at.awaiting = FindOptionWithValue(*at.options, word);
    } else if (!at.has_command && command != commands.end()) {
      at.options = &command->options;
      at.has_command = true;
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
  return project::NamesOf(project.graph, &project::Node::name);
}

}  // namespace

std::string Complete(const std::vector<Option>& options, const std::vector<ListedCommand>& commands,
                     std::span<const std::string> words) {
  if (words.empty()) return "";
  const std::string& typed = words.back();
  const Position at = Follow({&options}, commands, words.first(words.size() - 1));
  std::string lines;
  const auto offer = [&](const std::vector<std::string>& candidates, std::string_view description) {
    for (const std::string& word : candidates) {
      if (word.starts_with(typed)) lines += Format("{}\t{}\n", word, description);
    }
  };

  const Option* argument =
      at.awaiting != nullptr ? at.awaiting : FindPositional(*at.options, at.positionals);
  if (at.awaiting == nullptr && typed.starts_with('-')) {
    offer({"-h", "--help"}, "Print this help message and exit");
    if (!at.has_command) offer({"--version"}, "Display program version information and exit");
    for (const Option& option : *at.options) offer(Split(option.Names(), ","), option.help);
  } else if (argument != nullptr) {
    const std::string value = argument->Value().empty() ? argument->Names() : argument->Value();
    if (value == "FILE" || value == "DIR") return value == "FILE" ? ":files\n" : ":folders\n";
    if (value == "TABLE") offer(TablesIn(at.folder).value_or({}), "");
    if (value.contains('|')) offer(Split(value, "|"), "");
  } else if (!at.has_command) {
    for (const ListedCommand& command : commands) offer({command.name}, command.summary);
  }
  return lines;
}

}  // namespace podium::cli
