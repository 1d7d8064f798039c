#include "app/cli/command_table.h"

#include <CLI/CLI.hpp>

#include "app/cli/output/terminal.h"
#include "app/cli/shared_files.h"
#include "base/text.h"
#include "base/version.h"

namespace podium::cli {
namespace {

Result<int> PrintSharedFile(std::string_view path) {
  const auto found = std::ranges::find(SharedFiles(), path, &EmbeddedFile::path);
  PODIUM_CHECK(found != SharedFiles().end());
  Print(found->text);
  return 0;
}

}  // namespace

CommandTable::CommandTable(CLI::App& app) : app_(app) {
  app_.set_version_flag("--version", Format("podium {}", Version()));
  app_.footer(
      "Start with: podium init shop && cd shop && podium run\n"
      "Exit codes: 0 done, 1 failed, 2 wrong usage or project file, 3 a check failed.");
  app_.require_subcommand(0, 1);
  AddPlace(app_);
  AddInit();
  AddRun();
  AddServe();
  AddSql();
  AddHistoryCommands();
  AddTrainingSet();
  AddReports();
  AddUpkeep();
  AddEditorSupport();
}

void CommandTable::AddPlace(CLI::App& command) {
  command.add_option("-C", given_.common.where.folder, "The project's folder")->type_name("DIR");
  command
      .add_option("--env", given_.common.where.environment,
                  "Use separate silver and gold tables over the same bronze")
      ->type_name("NAME");
}

CLI::App& CommandTable::Add(const std::string& name, const std::string& summary, Action action) {
  CLI::App& command = *app_.add_subcommand(name, summary);
  command.footer("");
  AddPlace(command);
  actions_[name] = std::move(action);
  return command;
}

CLI::App& CommandTable::AddReport(const std::string& name, const std::string& summary,
                                  Action action) {
  CLI::App& command = Add(name, summary, std::move(action));
  command.add_flag("--json", given_.common.json, "Print the report as JSON");
  return command;
}

void CommandTable::AddClock(CLI::App& command, const std::string& description) {
  command.add_option("--now", given_.now, description)->type_name("TIME");
}

void CommandTable::AddInit() {
  CLI::App& init = Add("init", "Make a project, with sample data or from a file of yours",
                       [this] { return Init(given_.common, given_.init); });
  init.add_option("DIR", given_.init.folder, "Where to make it; the current folder by default");
  auto* from = init.add_option("--from", given_.init.from, "Infer the project from this file")
                   ->type_name("FILE");
  init.add_option("--encoding", given_.init.encoding, "That file's encoding, if it is not UTF-8")
      ->type_name("NAME")
      ->needs(from);
  init.add_option("--template", given_.init.template_name, "The sample project; shop by default")
      ->check(CLI::IsMember({"shop", "orders"}))
      ->excludes(from);
  init.add_option("--events", given_.init.size.events, "How many sample records")
      ->capture_default_str()
      ->excludes(from);
  init.add_option("--days", given_.init.size.days, "Over how many days")
      ->capture_default_str()
      ->excludes(from);
  init.add_option("--seed", given_.init.size.seed, "The same seed and --now give the same data")
      ->capture_default_str()
      ->excludes(from);
  AddClock(init, "When the sample data ends");
}

void CommandTable::AddRun() {
  CLI::App& run = AddReport("run", "Bring every table up to date", [this]() -> Result<int> {
    given_.run.engine = given_.engine;
    given_.run.wait = PODIUM_TRY(DurationOption("--wait", given_.wait));
    return Run(given_.common, given_.run);
  });
  AddClock(run, "The run's clock, as in 2026-05-01T12:00:00Z");
  run.add_option("-s,--select", given_.run.select,
                 "Only this table or layer; +TABLE adds its upstream, TABLE+ its downstream")
      ->type_name("TABLE")
      ->delimiter(',');
  run.add_flag("--full-refresh", given_.run.full_refresh, "Rebuild silver and gold from bronze");
  run.add_flag("--dry-run", given_.run.dry_run, "Show the plan and write nothing");
  run.add_flag("--resume", given_.run.resume, "Let tables that were rolled back catch up");
  run.add_option("--accept", given_.run.accept, "Publish this table once although its checks fail")
      ->type_name("TABLE");
  run.add_option("--mark-read", given_.run.mark_read, "Record a file as read without loading it")
      ->type_name("FILE");
  run.add_option("--wait", given_.wait, "How long to wait for another run to end")
      ->type_name("DURATION")
      ->capture_default_str();
  AddEngine(run);
}

void CommandTable::AddEngine(CLI::App& command) {
  command
      .add_option("--engine", given_.engine, "What works on the rows; see `spark` in podium.yaml")
      ->check(CLI::IsMember({"embedded", "spark"}))
      ->capture_default_str();
}

void CommandTable::AddServe() {
  CLI::App& serve =
      Add("serve", "Collect events, keep the lake up to date, and serve features",
          [this] { return Serve(given_.common, given_.serve, std::string(Version())); });
  serve.add_option("--host", given_.serve.host, "The address to listen on")
      ->type_name("ADDRESS")
      ->capture_default_str();
  serve.add_option("--port", given_.serve.port, "0 picks a free one")
      ->check(CLI::Range(0, 65535))
      ->capture_default_str();
  serve.add_option("--interval", given_.serve.interval, "How often to bring the tables up to date")
      ->type_name("DURATION")
      ->default_str("1m");
  serve.add_flag("--open", given_.serve.is_open,
                 "Need no token: anyone on this machine gets in. Never behind a proxy");
  serve.add_flag("--read-only", given_.serve.read_only,
                 "A replica: it collects and writes nothing");
  serve
      .add_flag("--demo", given_.serve.demo,
                "Feed the sample shop with live traffic, and run every 5s")
      ->excludes("--read-only");
  serve.add_option("--sql-time", given_.serve.sql_time, "The longest that a console query may run")
      ->type_name("DURATION")
      ->capture_default_str();
  serve.add_option("--sql-memory", given_.serve.sql_memory, "The most memory that it may take")
      ->type_name("SIZE")
      ->capture_default_str();
  serve.add_option("--sql-rows", given_.serve.sql_rows, "The most rows that it may give")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  AddClock(serve, "Freeze the clock at this time");

  Add("token", "Print the token that the server's clients send",
      [this] { return PrintToken(given_.common); });
}

void CommandTable::AddSql() {
  CLI::App& sql = Add("sql", "Query the lake in DuckDB's SQL",
                      [this] { return Sql(given_.common, given_.sql); });
  sql.add_option("QUERY", given_.sql.query, "The query, or - to read it from standard input")
      ->required();
  AddRowOutput(sql);
  auto* stats = sql.add_flag("--stats", given_.sql.stats,
                             "Report the files and bytes scanned, and their cost");
  sql.add_flag("--json", given_.common.json, "Give that report as JSON")->needs(stats);
  sql.add_option("--max-scan", given_.sql.max_scan, "Refuse to scan more than this, or `none`")
      ->type_name("SIZE");
  sql.add_option("--as-of", given_.sql.as_of, "Read the tables as they were at a time or snapshot")
      ->type_name("WHEN");
  AddClock(sql, "What now() gives");
}

void CommandTable::AddRowOutput(CLI::App& command) {
  command
      .add_option("--format", given_.sql.format,
                  "table by default, or as the extension of --out says")
      ->check(CLI::IsMember({"table", "csv", "jsonl", "parquet"}));
  command.add_option("-o,--out", given_.sql.out, "Write to this file")->type_name("FILE");
  command.add_flag("--escape-formulas", given_.sql.escape_formulas,
                   "In CSV, put ' before text that a spreadsheet would run");
}

void CommandTable::AddHistoryCommands() {
  CLI::App& changes = Add("changes", "List the rows that differ between two snapshots",
                          [this] { return Changes(given_.common, given_.changes, given_.sql); });
  changes.add_option("TABLE", given_.changes.table)->required();
  changes.add_option("FROM", given_.changes.from,
                     "A snapshot or time; before the last change by default");
  changes.add_option("TO", given_.changes.to, "A snapshot or time; the present by default");
  AddRowOutput(changes);

  CLI::App& rollback =
      AddReport("rollback", "Take a table back to a snapshot, and hold it there",
                [this] { return Rollback(given_.common, given_.table, given_.snapshot); });
  rollback.add_option("TABLE", given_.table)->required();
  rollback.add_option("SNAPSHOT", given_.snapshot, "An id from `podium history`, or a time")
      ->required();
}

void CommandTable::AddTrainingSet() {
  CLI::App& set = Add("training-set", "Join labels to features as of each label's time", [this] {
    return TrainingSet(given_.common, given_.training, given_.engine);
  });
  set.add_option("LABELS", given_.training.labels, "A CSV, JSON Lines or Parquet file, or a table")
      ->type_name("FILE")
      ->required();
  set.add_option("--time", given_.training.time_column, "The labels' time column")
      ->type_name("COLUMN")
      ->required();
  set.add_option("--features", given_.training.groups, "The feature groups, as in user,item")
      ->type_name("GROUPS")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->required();
  set.add_option("-o,--out", given_.training.out,
                 "A .csv, .jsonl or .parquet file; on Spark also FOLDER/")
      ->type_name("FILE")
      ->required();
  set.add_option("--entity", given_.training.entities,
                 "The labels' column that holds a group's entity")
      ->type_name("GROUP=COLUMN")
      ->allow_extra_args(false);
  set.add_flag("--known-at", given_.training.known_at,
               "Leave out events that had not been received at the label's time");
  set.add_flag("--allow-unversioned", given_.training.allow_unversioned,
               "Accept today's values from tables that keep no history");
  AddClock(set, "What now() gives in a view");
  AddEngine(set);
}

void CommandTable::AddReports() {
  AddReport("tables", "List the lake's tables", [this] {
    return Tables(given_.common, given_.all);
  }).add_flag("--all", given_.all, "Include Podium's own bookkeeping tables");
  AddReport("describe", "Show a table's columns and storage",
            [this] { return Describe(given_.common, given_.table); })
      .add_option("TABLE", given_.table)
      ->required();
  AddReport("history", "List a table's snapshots",
            [this] { return History(given_.common, given_.table); })
      .add_option("TABLE", given_.table)
      ->required();

  CLI::App& lineage = AddReport("lineage", "Show which tables are made from which", [this] {
    return Lineage(given_.common, given_.table, given_.lineage_format);
  });
  lineage.add_option("TABLE", given_.table, "Only this table, with its upstream and downstream");
  lineage.add_option("--format", given_.lineage_format, "text by default")
      ->check(CLI::IsMember({"text", "json", "mermaid"}));

  CLI::App& trace = AddReport("trace", "Show what was sent for a key, and what became of it",
                              [this] { return Trace(given_.common, given_.table, given_.key); });
  trace.add_option("TABLE", given_.table)->required();
  trace.add_option("KEY", given_.key, "A value for each key column")->required();

  AddClock(AddReport("verify", "Test the guarantees on this lake, changing nothing",
                     [this] { return Verify(given_.common); }),
           "The clock to rebuild with; the last run's by default");
}

void CommandTable::AddUpkeep() {
  CLI::App& health = AddReport("health", "Show each table's freshness, checks, layout and cost",
                               [this] { return Health(given_.common, given_.upkeep); });
  health.add_option("TABLE", given_.upkeep.table, "Only this table");
  health.add_flag("--all", given_.upkeep.all, "Include Podium's own bookkeeping tables");
  AddClock(health, "The clock to judge freshness by");

  CLI::App& optimize = AddReport("optimize", "Pack, sort and fold deletes into tables' files",
                                 [this] { return Optimize(given_.common, given_.upkeep); });
  optimize.add_option("TABLE", given_.upkeep.table, "Only this table");

  CLI::App& vacuum = AddReport("vacuum", "Remove old snapshots, old rows and unused files",
                               [this] { return Vacuum(given_.common, given_.upkeep); });
  vacuum
      .add_option("--retain", given_.upkeep.retain, "How far back time travel must go on working")
      ->type_name("DURATION")
      ->capture_default_str();

  CLI::App& forget = AddReport("forget", "Erase people from every layer and snapshot, for good",
                               [this] { return Forget(given_.common, given_.upkeep); });
  forget.add_option("USER_ID", given_.upkeep.users, "One or more");
  forget
      .add_option("--from", given_.upkeep.users_file,
                  "Read ids from this file, or -, one on each line")
      ->type_name("FILE");
  forget.add_flag("--mentions", given_.upkeep.mentions,
                  "Also remove other people's records in which an id occurs");
  forget
      .add_option("--unclear", given_.upkeep.unclear,
                  "Keep or erase what may be theirs or another's")
      ->check(CLI::IsMember({"keep", "erase"}));
  forget
      .add_option("--clear", given_.upkeep.clear,
                  "Empty this table, which has left the project and may still count them")
      ->type_name("TABLE")
      ->allow_extra_args(false);

  for (CLI::App* command : {&vacuum, &forget}) {
    command->add_flag("-y,--yes", given_.upkeep.yes,
                      "Do it; without this it only shows what would go");
  }
  for (CLI::App* command : {&optimize, &vacuum, &forget}) {
    command->add_option("--wait", given_.upkeep.wait, "How long to wait for a run to end")
        ->type_name("DURATION")
        ->capture_default_str();
  }
}

void CommandTable::AddEditorSupport() {
  CLI::App* completions = app_.add_subcommand("completions", "Print a shell's completion script");
  completions->footer("");
  completions->add_option("SHELL", given_.shell)
      ->check(CLI::IsMember({"bash", "zsh", "fish"}))
      ->required();
  actions_["completions"] = [this] {
    return PrintSharedFile("completions/podium." + given_.shell);
  };

  CLI::App* schema = app_.add_subcommand("schema", "Print the JSON Schema of podium.yaml");
  schema->footer("");
  actions_["schema"] = [] { return PrintSharedFile("podium.schema.json"); };
}

}  // namespace podium::cli
