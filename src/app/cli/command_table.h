#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "app/cli/commands.h"
#include "app/cli/commands/history_commands.h"
#include "app/cli/commands/serve_command.h"
#include "app/cli/commands/upkeep_commands.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace podium::cli {

/// What the words of a command line are parsed into.
struct Arguments {
  Common common;
  std::string now;
  InitArguments init;
  operations::RunOptions run;
  std::string wait = "10m";
  std::string engine = "embedded";
  ServeArguments serve;
  SqlArguments sql;
  ChangesArguments changes;
  std::string snapshot;
  TrainingSetArguments training;
  UpkeepArguments upkeep;
  bool all = false;
  std::string table;
  std::vector<std::string> key;
  std::string lineage_format = "text";
  std::string shell;
};

/// Every command with its options, and what it calls.
class CommandTable {
 public:
  /// Declares them on `app`, whose parsing then fills `given()`.
  explicit CommandTable(CLI::App& app);
  CommandTable(const CommandTable&) = delete;
  CommandTable& operator=(const CommandTable&) = delete;

  Arguments& given() { return given_; }

  /// Gives the exit code.
  [[nodiscard]] Result<int> Call(const std::string& command) { return actions_.at(command)(); }

 private:
  using Action = std::function<Result<int>()>;

  CLI::App& Add(const std::string& name, const std::string& summary, Action action);
  CLI::App& AddReport(const std::string& name, const std::string& summary, Action action);

  // Options that several commands take.
  void AddPlace(CLI::App& command);
  void AddClock(CLI::App& command, const std::string& description);
  void AddEngine(CLI::App& command);
  void AddRowOutput(CLI::App& command);

  void AddInit();
  void AddRun();
  void AddServe();
  void AddSql();
  void AddHistoryCommands();
  void AddTrainingSet();
  void AddReports();
  void AddUpkeep();
  void AddEditorSupport();

  CLI::App& app_;
  Arguments given_;
  std::map<std::string, Action> actions_;
};

}  // namespace podium::cli
