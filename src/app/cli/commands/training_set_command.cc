#include <filesystem>

#include "app/cli/command.h"
#include "app/cli/given_rows.h"
#include "app/cli/output/result_writer.h"
#include "app/cli/output/terminal.h"
#include "base/memory_budget.h"
#include "base/text.h"
#include "io/sql/sql_format.h"
#include "operations/run/executors.h"
#include "serving/training/exports/labelled_inputs.h"
#include "serving/training/exports/training_lists.h"
#include "serving/training/group_records.h"
#include "stages/features/training/training_set.h"

namespace podium::cli {
namespace {

namespace fs = std::filesystem;

struct TrainingSetArguments {
  std::string labels;  ///< A file, or else a table.
  std::string ranking;
  features::TrainingOptions options;
  std::vector<std::string> entities;  ///< Each is GROUP=COLUMN.
  std::string out;
  std::string engine = operations::kEmbeddedEngine;
};

Result<void> CheckArguments(const TrainingSetArguments& arguments) {
  const features::TrainingOptions& options = arguments.options;
  const std::string help = "see `podium training-set --help`";
  if (arguments.labels.empty() && arguments.ranking.empty())
    return Fail(Code::kUsage, "LABELS is required", help);
  if (!arguments.labels.empty() && options.time_column.empty())
    return Fail(Code::kUsage, "--time is required", help);
  if (arguments.ranking.empty() && options.groups.empty())
    return Fail(Code::kUsage, "--features is required, or --ranking", help);
  if (arguments.labels.empty() &&
      (!options.time_column.empty() || options.known_at || !arguments.entities.empty())) {
    return Fail(Code::kUsage, "--time, --entity and --known-at need LABELS", help);
  }
  if (!arguments.ranking.empty() && arguments.engine != operations::kEmbeddedEngine) {
    return Fail(Code::kUsage, "--ranking computes its inputs here, by the code that serves",
                "leave out --engine");
  }
  return {};
}

Result<features::TrainingOptions> TrainingOptionsOf(const TrainingSetArguments& arguments) {
  PODIUM_TRY(CheckArguments(arguments));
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

Result<int64_t> SaveFolder(const step::Context& context, const operations::ExecutorBackend& backend,
                           const std::string& query, const std::string& folder) {
  std::error_code ignored;
  const std::string location =
      folder.contains("://") ? folder : fs::absolute(folder, ignored).string();
  PODIUM_TRY(backend.write_folder(context, query, location));
  return context.engine().Integer(PODIUM_SQL("SELECT count(*) FROM ({query})", query));
}

Result<serving::Export> OfRanking(operations::Session& session, const step::Context& context,
                                  const TrainingSetArguments& arguments,
                                  const features::TrainingOptions& options) {
  project::RankingSpec spec = *PODIUM_TRY(serving::FindRanking(context.project, arguments.ranking));
  if (!arguments.labels.empty()) {
    const features::Labels labels = PODIUM_TRY(OpenGivenRows(session, arguments.labels, "LABELS"));
    return RetryIfOutOfMemory(
        [&] { return serving::ExportLabelledInputs(context, spec, labels, options); });
  }
  if (!spec.learn) {
    return Fail(Code::kUsage, Format("`{}` has no `learn`, and so no labels of its own", spec.name),
                "give LABELS that name a user and an item, and their --time");
  }
  spec.learn->allow_unversioned |= options.allow_unversioned;
  return serving::ExportTrainingLists(context, spec);
}

Result<features::TrainingSet> MakeSet(operations::Session& session, const step::Context& context,
                                      const TrainingSetArguments& arguments,
                                      const features::TrainingOptions& options) {
  if (!arguments.ranking.empty()) {
    serving::Export rows = PODIUM_TRY(OfRanking(session, context, arguments, options));
    return features::TrainingSet{std::move(rows.query), std::move(rows.notes)};
  }
  const features::Labels labels = PODIUM_TRY(OpenGivenRows(session, arguments.labels, "LABELS"));
  return RetryIfOutOfMemory([&] { return features::MakeTrainingSet(context, labels, options); });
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
  if (!to_folder) PODIUM_TRY(CheckResultPath(arguments.out));
  const auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  const step::Context context = PODIUM_TRY(session->MakeContext(common.now.value_or(WallClock())));
  if (!backend.title.empty()) Say(Styled(Style::kDim, "starting " + backend.title));
  const std::unique_ptr<sql::Executor> executor = PODIUM_TRY(backend.start(*session));
  executor->NoteClock(context.now);
  const sql::ExecutorScope scope(session->engine(), *executor);
  const features::TrainingSet set = PODIUM_TRY(MakeSet(*session, context, arguments, options));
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
  const Rules list{.splits_at_commas = true};
  features::TrainingOptions& options = given->options;
  const Rules required{.is_required = true};
  return {Calling(TrainingSet, given),
          {{"[LABELS] FILE", &given->labels, "A CSV, JSON Lines or Parquet file, or a table"},
           {"--time COLUMN", &options.time_column, "The labels' time column"},
           {"--features GROUPS", &options.groups, "The feature groups, as in user,item", list},
           {"--ranking NAME",
            &given->ranking,
            "In their place, a ranking's inputs; without LABELS, the lists that it is trained on",
            {.excludes = "--features"}},
           {"-o,--out FILE", &given->out, "A .csv, .jsonl or .parquet file; on Spark also FOLDER/",
            required},
           {"--entity GROUP=COLUMN", &given->entities,
            "The labels' column that holds a group's entity"},
           {"--known-at", &options.known_at,
            "Leave out events that had not been received at the label's time"},
           {"--allow-unversioned", &options.allow_unversioned,
            "Accept today's values from tables that keep no history, and gaps that `retain` left"},
           common.NowOption("What now() gives in a view; without LABELS, the time of the training"),
           Common::EngineOption(given->engine)}};
}

}  // namespace podium::cli
