#include <filesystem>

#include "app/cli/command.h"
#include "app/cli/given_rows.h"
#include "app/cli/output/result_writer.h"
#include "app/cli/output/terminal.h"
#include "base/text.h"
#include "serving/training/exports/bulk_lists.h"
#include "serving/training/group_records.h"

namespace podium::cli {
namespace {

struct RankArguments {
  std::string ranking;
  std::string users;
  std::string column;
  int64_t k = 10;
  std::string out;
};

Result<int> Rank(const Common& common, const RankArguments& arguments) {
  const ResultFormat format{PODIUM_TRY(FormatOfFile(arguments.out))};
  PODIUM_TRY(CheckResultPath(arguments.out));
  if (std::error_code ignored;
      std::filesystem::equivalent(arguments.users, arguments.out, ignored)) {
    return Fail(Code::kUsage, "--out would replace the users", "name another file");
  }
  const auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  const project::RankingSpec* spec =
      PODIUM_TRY(serving::FindRanking(session->project(), arguments.ranking));
  const step::Context context = PODIUM_TRY(session->MakeContext(common.now.value_or(WallClock())));
  const features::Labels users = PODIUM_TRY(OpenGivenRows(*session, arguments.users, "--users"));
  const serving::BulkRequest request{.users = users.rows,
                                     .column = arguments.column,
                                     .k = static_cast<size_t>(arguments.k),
                                     .is_as_of = common.now.has_value()};
  const serving::Export lists = PODIUM_TRY(serving::ExportLists(context, *spec, request));
  const int64_t rows =
      PODIUM_TRY(SaveResult(session->engine(), lists.query, format, arguments.out));
  Say(Format("Wrote {} to {}", Counted(rows, "row"), Printable(arguments.out)));
  for (const std::string& note : lists.notes) Say(Styled(Style::kDim, Printable(note)));
  return 0;
}

}  // namespace

Command RankCommand(Common& common) {
  const auto given = std::make_shared<RankArguments>();
  const Rules required{.is_required = true};
  const Rules length{.range = std::pair(1, project::kMostCandidates)};
  return {
      Calling(Rank, given),
      {{"RANKING", &given->ranking},
       {"--users FILE", &given->users, "A CSV, JSON Lines or Parquet file, or a table", required},
       {"--user-column COLUMN", &given->column,
        "That of their ids, if it is not the only one, `user_id` or the ranking's own"},
       {"-k,--k K", &given->k, "How many items each user gets", length},
       {"-o,--out FILE", &given->out, "A .csv, .jsonl or .parquet file", required},
       common.NowOption("Use the histories and features as of this time")}};
}

}  // namespace podium::cli
