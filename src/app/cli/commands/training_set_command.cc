#include <filesystem>

#include "app/cli/command.h"
#include "app/cli/output/result_writer.h"
#include "app/cli/output/terminal.h"
#include "base/memory_budget.h"
#include "base/text.h"
#include "io/sql/sql_format.h"
#include "operations/query/query.h"
#include "operations/run/executors.h"
#include "stages/features/training/training_set.h"
#include "tables/lake/views.h"

namespace podium::cli {
namespace {

namespace fs = std::filesystem;

struct TrainingSetArguments {
  std::string labels;  ///< A file, or else a table.
  features::TrainingOptions options;
  std::vector<std::string> entities;  ///< Each is GROUP=COLUMN.
  std::string out;
  std::string engine = operations::kEmbeddedEngine;
};

Result<features::TrainingOptions> TrainingOptionsOf(const TrainingSetArguments& arguments) {
  features::TrainingOptions options = arguments.options;
  for (const std::string& entity : arguments.entities) {
    const size_t equals = entity.find('=');
    if (equals == std::string::npos) {
      return Fail(Code::kUsage, Format("--entity: `{}` is not GROUP=COLUMN", entity),
                  "write it as --entity user=customer_id");
    }
    options.entity_columns[entity.substr(0, equals)] = entity.substr(equals + 1);
  }
  return options;
}

Result<features::Labels> OpenLabels(operations::Session& session, const std::string& name) {
  std::error_code ignored;
  if (fs::is_regular_file(name, ignored)) {
    Result<features::Labels> labels =
        features::OpenLabelFile(session.engine(), fs::absolute(name, ignored));
    return labels ? labels : Within(name, labels.error());
  }
  const Result<lake::TableName> table = session.ResolveName(name);
  if (!table) {
    const bool is_path = name.contains('/') || FormatOfFile(name).has_value();
    return is_path ? Fail(Code::kUsage, Format("there is no file {}", name),
                          "LABELS is a CSV, JSON Lines or Parquet file, or a table")
                   : std::unexpected(table.error());
  }
  PODIUM_TRY(operations::ExposeTable(session, *table));
  return features::Labels{sql::Relation::Query(lake::QuoteTable(*table).SelectAll())};
}

Result<int64_t> SaveFolder(const step::Context& context, const operations::ExecutorBackend& backend,
                           const std::string& query, const std::string& folder) {
  std::error_code ignored;
  const std::string location =
      folder.contains("://") ? folder : fs::absolute(folder, ignored).string();
  PODIUM_TRY(backend.write_folder(context, query, location));
  return context.engine().Integer(PODIUM_SQL("SELECT count(*) FROM ({query})", query));
}

Result<int> TrainingSet(const Common& common, const TrainingSetArguments& arguments) {
  const features::TrainingOptions options = PODIUM_TRY(TrainingOptionsOf(arguments));
  const operations::ExecutorBackend& backend =
      *operations::ExecutorBackends().Find(arguments.engine);
  const bool to_folder = backend.write_folder && arguments.out.ends_with('/');
  ResultFormat format{to_folder ? "parquet" : PODIUM_TRY(FormatOfFile(arguments.out))};
  if (std::error_code ignored; fs::equivalent(arguments.labels, arguments.out, ignored)) {
    return Fail(Code::kUsage, "--out would replace the labels", "name another file");
  }
  if (std::error_code ignored; to_folder && fs::exists(arguments.out, ignored)) {
    return Fail(Code::kUsage, Format("--out: {} is already there", arguments.out),
                "name a new folder, or remove that one");
  }
  const auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  const step::Context context = PODIUM_TRY(session->MakeContext(common.now.value_or(WallClock())));
  if (!backend.title.empty()) Say(Styled(Style::kDim, "starting " + backend.title));
  const std::unique_ptr<sql::Executor> executor = PODIUM_TRY(backend.start(*session));
  executor->NoteClock(context.now);
  const sql::ExecutorScope scope(session->engine(), *executor);
  const features::Labels labels = PODIUM_TRY(OpenLabels(*session, arguments.labels));
  const features::TrainingSet set = PODIUM_TRY(
      RetryIfOutOfMemory([&] { return features::MakeTrainingSet(context, labels, options); }));
  // The rows that are being written take the place of the events.
  const MemoryReservation writing(MemoryFor(MemoryUse::kEvents));
  format.most_rows_in_memory = set.most_rows_in_memory;
  const int64_t rows = PODIUM_TRY(to_folder ? SaveFolder(context, backend, set.query, arguments.out)
                                            : SaveResult(session->engine(),
                                                         PODIUM_TRY(executor->Localize(set.query)),
                                                         format, arguments.out));
  Say(Format("Wrote {} to {}", Counted(rows, "row"), Printable(arguments.out)));
  for (const std::string& note : set.notes) Say(Styled(Style::kDim, Printable(note)));
  return 0;
}

}  // namespace

Command TrainingSetCommand(Common& common) {
  const auto given = std::make_shared<TrainingSetArguments>();
  const Rules required_list{.is_required = true, .splits_at_commas = true};
  features::TrainingOptions& options = given->options;
  const Rules required{.is_required = true};
  return {
      Calling(TrainingSet, given),
      {{"LABELS FILE", &given->labels, "A CSV, JSON Lines or Parquet file, or a table"},
       {"--time COLUMN", &options.time_column, "The labels' time column", required},
       {"--features GROUPS", &options.groups, "The feature groups, as in user,item", required_list},
       {"-o,--out FILE", &given->out, "A .csv, .jsonl or .parquet file; on Spark also FOLDER/",
        required},
       {"--entity GROUP=COLUMN", &given->entities,
        "The labels' column that holds a group's entity"},
       {"--known-at", &options.known_at,
        "Leave out events that had not been received at the label's time"},
       {"--allow-unversioned", &options.allow_unversioned,
        "Accept today's values from tables that keep no history, and gaps that `retain` left"},
       common.NowOption("What now() gives in a view"),
       Common::EngineOption(given->engine)}};
}

}  // namespace podium::cli
