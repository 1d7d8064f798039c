#pragma once

// What a command declares. To add one, write a function in commands/ that gives its `Command`, and
// list it in command_list.cc. Its help and its completion follow from the declaration.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/result.h"
#include "operations/run/alerts/tasks.h"

namespace podium::cli {

/// What an option's value must meet.
struct Rules {
  bool is_required = false;  ///< A positional argument is anyway, unless it is in brackets.
  bool splits_at_commas = false;
  std::string needs;  ///< These two name an option that is declared earlier.
  std::string excludes;
  std::optional<std::pair<int64_t, int64_t>> range;
};

/// An option or a positional argument.
struct Option {
  /// As in a manual: `--all`, `-o,--out FILE`, `--format csv|jsonl`, `TABLE` or `[TABLE]`.
  std::string usage;
  /// Where its value goes. What is there beforehand is the default.
  std::variant<bool*, int*, int64_t*, uint64_t*, std::string*, std::vector<std::string>*> target;
  std::string help;
  Rules rules;

  [[nodiscard]] bool IsPositional() const { return !usage.starts_with('-'); }
  /// `-o,--out` or `TABLE`.
  [[nodiscard]] std::string Names() const;
  /// What follows the names in `usage`; empty if nothing does.
  [[nodiscard]] std::string Value() const;
};

/// The options that several commands take, and their values.
class Common {
 public:
  std::vector<Option> ProjectOptions();
  Option JsonOption() { return {"--json", &json, "Print the report as JSON"}; }
  Option NowOption(std::string help) { return {"--now TIME", &now_text_, std::move(help)}; }
  Option WaitOption() {
    return {"--wait DURATION", &wait_text_, "How long to wait for a run to end"};
  }
  static Option EngineOption(std::string& engine);

  /// Sets `now` and `wait` from what was typed.
  Result<void> Parse();

  operations::Where where;
  std::string table;  ///< The argument `TABLE`.
  bool json = false;
  std::optional<Micros> now;
  Micros wait = 0;

 private:
  std::string now_text_;
  std::string wait_text_ = "10m";
};

struct Command {
  std::function<Result<int>(const Common&)> run;  ///< Gives the exit code, or an error to print.
  std::vector<Option> options;
  bool has_project = true;  ///< Whether it takes `-C` and `--env`.
};

struct ListedCommand : Command {
  std::string name;
  std::string summary;
};

/// A command's `run`, which owns the targets of its options and passes them to `function`.
template <typename Function, typename... Arguments>
auto Calling(Function function, const std::shared_ptr<Arguments>&... arguments) {
  return [=](const Common& common) { return function(common, *arguments...); };
}

/// An option's value, such as `90s`, `7d` or `0`.
Result<Micros> DurationOption(std::string_view option, const std::string& text, Micros least = 0);

/// Tells `health` and `on_failure` of a failed task, and warns if the alert is not delivered.
void RaiseAlert(const operations::Where& where, operations::Task task, const Error& error);

/// Before a command loads bronze: takes what replicas have logged, or warns that it cannot.
void TakeImpressions(operations::Session& session, const Common& common);

/// Brings a shared online store up to date after a command that ended with `code` and has closed
/// its session; `with_environments`, theirs too. Gives the exit code of the whole.
int SyncOnlineStore(const Common& common, int code, bool with_environments = false);

/// Every command, in the order of the help. `common` must outlive them.
std::vector<ListedCommand> AllCommands(Common& common);

/// The shells' scripts hold no list of commands: at each Tab they ask `podium complete` for this.
/// What the last of `words` may become: a line for each, as the word, a tab and its description.
/// The one line `:files` or `:folders` leaves it to the shell. `words` follow the program's name,
/// which takes `options` itself.
std::string Complete(const std::vector<Option>& options, const std::vector<ListedCommand>& commands,
                     std::span<const std::string> words);

/// Parses the command line, runs the command and gives the exit code.
int Main(int argc, char** argv);

}  // namespace podium::cli
