#include "app/cli/command.h"
#include "app/cli/output/progress_display.h"
#include "app/cli/output/terminal.h"
#include "app/cli/output/text_table.h"
#include "app/cli/training.h"
#include "base/json.h"
#include "base/memory_budget.h"
#include "base/text.h"
#include "io/storage/disk.h"
#include "operations/forget/forget.h"
#include "serving/training/model_draft.h"

namespace podium::cli {
namespace {

struct ForgetArguments : operations::ForgetOptions {
  std::string users_file;  ///< `-` is standard input.
  std::string choice;      ///< `keep`, `erase` or empty.
};

using operations::Receipt;

constexpr int kMostFilesShown = 20;
constexpr const char* kAlwaysUnreached =
    "backups, old versions in a bucket, and exports such as training sets";

Result<std::vector<std::string>> UsersOf(const ForgetArguments& arguments) {
  std::vector<std::string> users = arguments.users;
  if (const std::string& file = arguments.users_file; !file.empty()) {
    std::string text = PODIUM_TRY(storage::ReadFile(file == "-" ? "/dev/stdin" : file));
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    for (const std::string& line : Split(ReplaceAll(text, "\r", "\n"), "\n")) {
      if (!Trim(line).empty()) users.emplace_back(Trim(line));
    }
  }
  if (!users.empty()) return users;
  return Fail(Code::kUsage, "no one to forget",
              "give user ids, or --from FILE with one on each line");
}

Json ReceiptJson(const Receipt& receipt, bool applied) {
  std::vector<Json::Member> rows;
  rows.reserve(receipt.rows.size());
  for (const auto& [table, count] : receipt.rows) rows.emplace_back(table, count);
  const auto unreached = [](const Receipt::Unreached& place) {
    return Json::Object({{"kind", place.kind}, {"name", place.name}, {"detail", place.detail}});
  };
  const auto remains = [](const Receipt::Remains& place) {
    return Json::Object({{"name", place.name}, {"reason", place.reason}, {"remedy", place.remedy}});
  };
  return Json::Object({{"applied", applied},
                       {"complete", applied && receipt.remains.empty()},
                       {"time", FormatInstant(WallClock())},
                       {"people", receipt.people},
                       {"people_found", receipt.people_found},
                       {"devices", receipt.devices},
                       {"shared_devices", receipt.shared_devices},
                       {"rows", Json::Object(rows)},
                       {"rebuilt", Json::Texts(receipt.rebuilt)},
                       {"snapshots", receipt.snapshots},
                       {"unreached", Json::List(receipt.unreached, unreached)},
                       {"remains", Json::List(receipt.remains, remains)}});
}

void PrintUnreached(const std::vector<Receipt::Unreached>& places) {
  PrintLine("\nOut of Podium's reach, for you to deal with:");
  int files = 0;
  for (const auto& [kind, name, detail] : places) {
    if (kind == "file" && ++files > kMostFilesShown) continue;
    const std::string label = kind == "file" ? "landing file" : kind == "kafka" ? "Kafka" : kind;
    PrintLine(Printable(Format("  {} {}: {}", label, name, detail)));
  }
  if (files > kMostFilesShown) {
    PrintLine(Format("  {}, which --json lists", Counted(files - kMostFilesShown, "more file")));
  }
  PrintLine(Format("  {}", kAlwaysUnreached));
  if (files > 0) {
    PrintLine(
        "After you edit a landing file, use `podium run --mark-read FILE`, or it is loaded again.");
  }
}

void PrintReceipt(const Receipt& receipt, bool applied) {
  PrintLine(Format("{} {}, of which {} had data here, with {} of their own and {} shared.",
                   applied ? Format("{}: {}", FormatInstant(WallClock() / kSecond * kSecond),
                                    receipt.remains.empty() ? "erased" : "partly erased")
                           : "Would erase",
                   Counted(receipt.people, "user id"), WithThousands(receipt.people_found),
                   Counted(receipt.devices, "device"), WithThousands(receipt.shared_devices)));
  TextTable rows({"table", Right("rows")});
  for (const auto& [table, count] : receipt.rows) rows.AddRow({table, WithThousands(count)});
  if (!receipt.rows.empty()) PrintLine("\n" + rows.Render());
  PrintLine("");
  if (!receipt.rebuilt.empty())
    PrintLine("Made again without them: " + Join(receipt.rebuilt, ", "));
  PrintLine(applied ? Format("Removed {}, with their files, statistics and indexes. Salted "
                             "hashes stay in meta.forgotten.",
                             Counted(receipt.snapshots, "old snapshot"))
                    : Format("Silver, gold and the online store would be made again without them, "
                             "and all {} removed.",
                             Counted(receipt.snapshots, "old snapshot")));
  PrintUnreached(receipt.unreached);
  if (!applied) Say("\nNothing was changed. Add --yes to erase; it cannot be undone.");
}

Result<int> Forget(const Common& common, const ForgetArguments& arguments,
                   std::optional<serving::TrainingPlan>& training) {
  using enum operations::Unclear;
  operations::ForgetOptions options = arguments;
  options.users = PODIUM_TRY(UsersOf(arguments));
  options.wait = common.wait;
  options.fit_model = serving::FitInterimModel;
  if (!arguments.choice.empty()) options.unclear = arguments.choice == "keep" ? kKeep : kErase;
  const auto session = PODIUM_TRY(operations::Session::OpenProject(common.where));
  if (options.apply) TakeImpressions(*session, common);
  ProgressDisplay display(session->engine());
  const Receipt receipt = PODIUM_TRY(
      RetryIfOutOfMemory([&] { return operations::Forget(*session, options, display); }));
  if (options.apply) training = serving::PlanAfterErasure(*session);
  if (common.json) {
    PrintLine(ReceiptJson(receipt, options.apply).text());
  } else {
    PrintReceipt(receipt, options.apply);
  }
  for (const auto& [name, reason, remedy] : receipt.remains) {
    if (options.apply) {
      PrintError({Code::kUnsupported, Format("the erasure is not complete: {}: {}", name, reason),
                  remedy + "; then run `forget` again"});
    } else {
      Say(Printable(Format("It would not be complete: {}: {}; {}.", name, reason, remedy)));
    }
  }
  return options.apply && !receipt.remains.empty() ? 1 : 0;
}

}  // namespace

Command ForgetCommand(Common& common) {
  const auto given = std::make_shared<ForgetArguments>();
  const auto run = [given](const Common& parsed) -> Result<int> {
    std::optional<serving::TrainingPlan> training;
    const int code =
        SyncOnlineStore(parsed, PODIUM_TRY(Forget(parsed, *given, training)), given->apply);
    if (!training || !training->HasWork()) return code;
    // The erasure is complete by now, whatever becomes of the training.
    PODIUM_TRY(FlushStdout());
    PrintRankings(TrainAndAnnounce(parsed, *training));
    return SyncOnlineStore(parsed, code);
  };
  return {
      run,
      {common.JsonOption(),
       {"[USER_ID]", &given->users, "One or more"},
       {"--from FILE", &given->users_file, "Read ids from this file, or -, one on each line"},
       {"--mentions", &given->mentions, "Also remove other people's records in which an id occurs"},
       {"--unclear keep|erase", &given->choice, "Keep or erase what may be theirs or another's"},
       {"--clear TABLE", &given->clear,
        "Empty this table, which has left the project and may still count them"},
       {"-y,--yes", &given->apply, "Do it; without this it only shows what would go"},
       common.WaitOption()}};
}

}  // namespace podium::cli
