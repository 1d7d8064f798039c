#include "backends/spark/driver.h"

#include <fcntl.h>

#include <atomic>
#include <csignal>
#include <filesystem>

#include "backends/spark/driver_files.h"
#include "base/text.h"
#include "io/storage/disk.h"

namespace podium::spark {
namespace {

namespace fs = std::filesystem;

std::atomic<process::Child*> running = nullptr;
std::atomic<bool> is_cancelled = false;

void AwaitEnd(process::Child& driver) {
  driver.EndInput();
  std::ignore = driver.Succeeded();
}

void Cancel(int signal) {
  // A second signal does not wait.
  if (is_cancelled.exchange(true)) _exit(128 + signal);
  constexpr std::string_view kNotice =
      "\nCancelling the Spark job; unfinished tables stay as they were\n";
  std::ignore = write(STDERR_FILENO, kNotice.data(), kNotice.size());
  AwaitEnd(*running);
  _exit(128 + signal);
}

void OnInterrupt(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_NODEFER;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

}  // namespace

Driver::Driver(std::string python, std::string log)
    : python_(std::move(python)),
      log_(std::move(log)),
      process_(Format("`{}` for Spark", python_)) {}

Result<void> Driver::Start() {
  const std::string package = folder_.path() + "/podium_spark";
  std::error_code ignored;
  fs::create_directories(package, ignored);
  fs::permissions(folder_.path(), fs::perms::owner_all, ignored);
  for (const auto& [path, text] : DriverFiles()) {
    PODIUM_TRY(storage::Disk::Real().CreateFile(Format("{}/{}", package, path), text));
  }

  fs::create_directories(fs::path(log_).parent_path(), ignored);
  // An earlier driver may still be writing to the old file.
  fs::remove(log_, ignored);
  const storage::Descriptor log(
      open(log_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!log.is_open()) return storage::SystemError("create", log_);
  if (const Result<void> started = process_.Start(python_, package, &log); !started) {
    return Fail(Code::kIo, started.error().message,
                "set `python` under `spark` to a Python that has pyspark and sqlglot");
  }
  running = &process_;
  OnInterrupt(Cancel);
  return {};
}

Driver::~Driver() {
  if (running != &process_) return;
  AwaitEnd(process_);
  OnInterrupt(SIG_DFL);
  running = nullptr;
}

Result<std::vector<std::string>> Driver::Ask(const Json& request) {
  std::string answer;
  bool is_open = process_.Send(request.text() + "\n").has_value();
  while (is_open && !answer.ends_with('\n')) is_open = process_.Read(answer);
  // The handler is on another thread, and will end the process.
  while (is_cancelled) pause();
  if (!is_open) return Fail(Code::kIo, "Spark's driver has ended", "see " + log_);
  answer.pop_back();

  std::vector<std::string> parts = Split(answer, "\t");
  const std::string status = parts.front();
  parts.erase(parts.begin());
  if (status == "done") return parts;
  parts.resize(2);
  if (status == "untranslatable") return Fail(Code::kUnsupported, parts[0]);
  return Fail(status == "failed" ? Code::kSql : Code::kIo, parts[0],
              Format("{}{}Spark's log is {}", parts[1], parts[1].empty() ? "" : "; ", log_));
}

}  // namespace podium::spark
