#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "app/cli/command.h"
#include "app/cli/output/terminal.h"
#include "app/init/starter.h"
#include "app/server/service.h"
#include "app/server/token.h"
#include "base/text.h"
#include "base/version.h"
#include "io/storage/scratch_folder.h"
#include "project/yaml/fields.h"
#include "serving/training/background_trainer.h"

namespace podium::cli {
namespace {

struct ServeArguments {
  server::Options options{.host = "127.0.0.1", .port = 8080};
  std::string interval;  ///< Empty for the default, which is shorter in a demo.
  bool demo = false;
  std::string sql_time = "30s";
  std::string sql_memory = "1GB";
};

/// Less than the 30 seconds that Kubernetes gives.
constexpr int kSecondsToStop = 25;

/// Threads inherit the mask, so only `sigwait` sees these signals.
sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

/// Without waiting for the threads that are still at work.
[[noreturn]] void ExitAtOnce(const std::string& scratch) {
  std::error_code ignored;
  std::filesystem::remove_all(scratch, ignored);
  std::_Exit(0);
}

/// Ending in the middle of a cycle is as safe as a crash: the next run does its work.
void ExitIfStoppingDrags(const std::stop_token& stopped, const sigset_t& signals,
                         const operations::Where& where, const std::string& scratch) {
  constexpr int kLooksPerSecond = 50;
  const timespec pause{.tv_nsec = 1'000'000'000 / kLooksPerSecond};
  for (int look = 0; look < kSecondsToStop * kLooksPerSecond; ++look) {
    if (stopped.stop_requested()) return;
    if (sigtimedwait(&signals, nullptr, &pause) > 0) break;
  }
  Say("stopped without waiting for the lake; the next run takes up its work");
  // The cycle ends on request, which is no kill. An earlier run's kill is still to be told.
  constexpr auto kKilled = operations::Task::kKilled;
  if (!operations::HasFailed(where, kKilled)) operations::MarkTask(where, kKilled, false);
  ExitAtOnce(scratch);
}

Result<server::Options> ServerOptionsOf(const Common& common, const ServeArguments& arguments) {
  server::Options options = arguments.options;
  options.where = common.where;
  options.now = common.now;
  options.version = Version();
  if (arguments.demo) options.interval = 5 * kSecond;
  if (!arguments.interval.empty())
    options.interval = PODIUM_TRY(DurationOption("--interval", arguments.interval, 1));
  options.sql_limits.time = PODIUM_TRY(DurationOption("--sql-time", arguments.sql_time, 1));
  const int64_t memory = options.sql_limits.memory_bytes =
      project::ParseBytes(arguments.sql_memory).value_or(0);
  if (memory >= 100'000'000 && memory <= 1'000'000'000'000) return options;
  return Fail(Code::kUsage,
              Format("--sql-memory: `{}` is not a size from 100MB to 1TB", arguments.sql_memory));
}

/// Where there is no project, a demo gets a sample shop in `scratch`.
Result<void> PrepareDemo(server::Options& options, const std::string& scratch) {
  std::error_code ignored;
  options.demo = server::Demo::kInProject;
  if (std::filesystem::exists(options.where.folder + "/podium.yaml", ignored)) return {};
  options.demo = server::Demo::kInScratch;
  options.where.folder = scratch + "/shop";
  PODIUM_TRY(init::CreateFromTemplate(options.where.folder, "shop", {},
                                      options.now.value_or(WallClock())));
  Say(Format("Made a sample shop in {}, which goes when the server stops",
             Printable(options.where.folder)));
  return {};
}

/// Only a terminal gets the link, since a log must not hold the token.
void ShowConsoleLink(const server::Service& service) {
  const std::string line = "Console: " + service.ConsoleLink();
  if (isatty(STDERR_FILENO) != 0) {
    Say(line);
  } else if (StdoutIsTerminal()) {
    PrintLine(line);
  }
}

Result<int> PrintToken(const Common& common) {
  PrintLine(PODIUM_TRY(server::TokenOf(common.where.folder)));
  return 0;
}

Result<int> Serve(const Common& common, const ServeArguments& arguments) {
  server::Options options = PODIUM_TRY(ServerOptionsOf(common, arguments));
  const storage::ScratchFolder scratch;
  if (arguments.demo) PODIUM_TRY(PrepareDemo(options, scratch.path()));
  const server::Console console{.say = [](const std::string& text) { Say(Printable(text)); },
                                .warn = Warn,
                                .complain = PrintError};

  // A closed pipe or a file size limit must fail one write, not end the server.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const sigset_t signals = BlockStopSignals();
  Result<std::unique_ptr<server::Service>> started = server::Service::Start(options, console);
  // A supervisor tries again after other failures, and would raise an alert each time.
  if (!started && started.error().code == Code::kInvalidProject && !options.read_only) {
    RaiseAlert(options.where, operations::Task::kRun, started.error());
  }
  std::unique_ptr<server::Service> service = PODIUM_TRY(std::move(started));
  if (!StdoutIsTerminal()) PrintLine(service->Url());
  Say(Styled(Style::kGreen, "Serving on " + service->Url()));
  ShowConsoleLink(*service);
  if (arguments.demo) Say("Open the console to watch the shop's traffic. Ctrl-C stops it.");

  int signal = 0;
  sigwait(&signals, &signal);
  const std::jthread watchdog(ExitIfStoppingDrags, signals, options.where, scratch.path());
  Say("stopping");
  service.reset();
  if (serving::BackgroundTrainer::HasLeftThread()) ExitAtOnce(scratch.path());
  return 0;
}

}  // namespace

Command ServeCommand(Common& common) {
  const auto given = std::make_shared<ServeArguments>();
  const Rules writes{.excludes = "--read-only"};
  const Rules positive{.range = {{1, INT64_MAX}}};
  return {
      Calling(Serve, given),
      {{"--host ADDRESS", &given->options.host, "The address to listen on"},
       {"--port", &given->options.port, "0 picks a free one", {.range = {{0, 65535}}}},
       {"--interval DURATION", &given->interval,
        "How often to bring the tables up to date; 1m by default"},
       {"--open", &given->options.is_open,
        "Need no token: anyone on this machine gets in. Never behind a proxy"},
       {"--read-only", &given->options.read_only, "A replica: it collects and writes nothing"},
       {"--demo", &given->demo, "Feed the sample shop with live traffic, and run every 5s", writes},
       {"--sql-time DURATION", &given->sql_time, "The longest that a console query may run"},
       {"--sql-memory SIZE", &given->sql_memory, "The most memory that it may take"},
       {"--sql-rows", &given->options.sql_limits.rows, "The most rows that it may give", positive},
       common.NowOption("Freeze the clock at this time")}};
}

Command TokenCommand(Common& /*common*/) { return {PrintToken}; }

}  // namespace podium::cli
