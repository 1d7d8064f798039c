#include "app/cli/command.h"

namespace podium::cli {

/// Declares a function of commands/, and adds the command that it gives.
#define PODIUM_COMMAND(function) \
  Command function(Common&);     \
  commands.push_back(function(common))

std::vector<Command> AllCommands(Common& common) {
  std::vector<Command> commands;
  PODIUM_COMMAND(InitCommand);
  PODIUM_COMMAND(RunCommand);
  PODIUM_COMMAND(ServeCommand);
  PODIUM_COMMAND(TokenCommand);
  PODIUM_COMMAND(SqlCommand);
  PODIUM_COMMAND(ChangesCommand);
  PODIUM_COMMAND(RollbackCommand);
  PODIUM_COMMAND(TrainingSetCommand);
  PODIUM_COMMAND(TablesCommand);
  PODIUM_COMMAND(DescribeCommand);
  PODIUM_COMMAND(HistoryCommand);
  PODIUM_COMMAND(LineageCommand);
  PODIUM_COMMAND(TraceCommand);
  PODIUM_COMMAND(VerifyCommand);
  PODIUM_COMMAND(HealthCommand);
  PODIUM_COMMAND(OptimizeCommand);
  PODIUM_COMMAND(VacuumCommand);
  PODIUM_COMMAND(ForgetCommand);
  PODIUM_COMMAND(CompletionsCommand);
  PODIUM_COMMAND(SchemaCommand);
  return commands;
}

}  // namespace podium::cli
