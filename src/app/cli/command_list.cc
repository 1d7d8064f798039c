#include "app/cli/command.h"

namespace podium::cli {

/// Declares `NameCommand`, a function in commands/, and adds the command that it gives.
#define PODIUM_COMMAND(Name, word, summary) \
  Command Name##Command(Common&);           \
  commands.push_back({Name##Command(common), word, summary})

std::vector<ListedCommand> AllCommands(Common& common) {
  std::vector<ListedCommand> commands;
  PODIUM_COMMAND(Init, "init", "Make a project, with sample data or from a file of yours");
  PODIUM_COMMAND(Run, "run", "Bring every table up to date");
  PODIUM_COMMAND(Serve, "serve", "Collect events, keep the lake up to date, and serve features");
  PODIUM_COMMAND(Token, "token", "Print the token that the server's clients send");
  PODIUM_COMMAND(Sql, "sql", "Query the lake in DuckDB's SQL");
  PODIUM_COMMAND(Changes, "changes", "List the rows that differ between two snapshots");
  PODIUM_COMMAND(Rollback, "rollback", "Take a table back to a snapshot, and hold it there");
  PODIUM_COMMAND(Train, "train", "Train the rankings that learn, and publish their models");
  PODIUM_COMMAND(TrainingSet, "training-set", "Join labels to features as of each label's time");
  PODIUM_COMMAND(Experiments, "experiments", "Compare the variants of each experiment");
  PODIUM_COMMAND(Evaluate, "evaluate", "Score a ranking against what people did after a time");
  PODIUM_COMMAND(Rank, "rank", "Write many users' lists to a file, as the server would give them");
  PODIUM_COMMAND(Tables, "tables", "List the lake's tables");
  PODIUM_COMMAND(Describe, "describe", "Show a table's columns and storage");
  PODIUM_COMMAND(History, "history", "List a table's snapshots");
  PODIUM_COMMAND(Lineage, "lineage", "Show which tables are made from which");
  PODIUM_COMMAND(Explain, "explain", "Show how a table follows changes, or why it is rebuilt");
  PODIUM_COMMAND(Trace, "trace", "Show what was sent for a key, and what became of it");
  PODIUM_COMMAND(Verify, "verify", "Test the guarantees on this lake, changing nothing");
  PODIUM_COMMAND(Health, "health", "Show each table's freshness, checks, layout and cost");
  PODIUM_COMMAND(Optimize, "optimize", "Pack, sort and fold deletes into tables' files");
  PODIUM_COMMAND(Vacuum, "vacuum", "Remove old snapshots, old rows and unused files");
  PODIUM_COMMAND(Forget, "forget", "Erase people from every layer and snapshot, for good");
  PODIUM_COMMAND(Completions, "completions", "Print a shell's completion script");
  PODIUM_COMMAND(Schema, "schema", "Print the JSON Schema of podium.yaml");
  return commands;
}

}  // namespace podium::cli
