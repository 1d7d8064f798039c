#include "backends/spark/driver.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "backends/spark/driver_files.h"
#include "base/text.h"
#include "io/storage/disk.h"

namespace podium::spark {
namespace {

namespace fs = std::filesystem;

/// Where the driver finds its end of the socket.
constexpr int kDriverDescriptor = 3;

std::atomic<int> running_socket = -1;
std::atomic<pid_t> running_pid = 0;
std::atomic<bool> is_cancelled = false;

void Cancel(int signal) {
  // A second signal does not wait.
  if (is_cancelled.exchange(true)) _exit(128 + signal);
  constexpr std::string_view kNotice =
      "\nCancelling the Spark job; unfinished tables stay as they were\n";
  std::ignore = write(STDERR_FILENO, kNotice.data(), kNotice.size());
  shutdown(running_socket, SHUT_WR);
  waitpid(running_pid, nullptr, 0);
  _exit(128 + signal);
}

void OnInterrupt(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_NODEFER;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

std::string TemporaryFolder() {
  std::error_code ignored;
  return fs::temp_directory_path(ignored);
}

}  // namespace

Driver::Driver(std::string log) : log_(std::move(log)), folder_(TemporaryFolder()) {}

Result<std::unique_ptr<Driver>> Driver::Start(const std::string& python, const std::string& log) {
  std::unique_ptr<Driver> driver(new Driver(log));
  PODIUM_TRY(driver->WritePackage());
  PODIUM_TRY(driver->Spawn(python));
  running_socket = driver->socket_.get();
  running_pid = driver->pid_;
  OnInterrupt(Cancel);
  return driver;
}

Driver::~Driver() {
  if (pid_ == 0) return;
  shutdown(socket_.get(), SHUT_WR);
  waitpid(pid_, nullptr, 0);
  OnInterrupt(SIG_DFL);
}

Result<void> Driver::WritePackage() {
  const std::string package = folder_.path() + "/podium_spark";
  std::error_code ignored;
  fs::create_directories(package, ignored);
  fs::permissions(folder_.path(), fs::perms::owner_all, ignored);
  for (const auto& [path, text] : DriverFiles()) {
    std::ofstream file(Format("{}/{}", package, path));
    if (!(file << text << std::flush)) return storage::SystemError("write in", package);
  }
  return {};
}

Result<void> Driver::Spawn(const std::string& python) {
  std::error_code ignored;
  fs::create_directories(fs::path(log_).parent_path(), ignored);
  // An earlier driver may still be writing to the old file.
  fs::remove(log_, ignored);
  const storage::Descriptor log(
      open(log_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!log.is_open()) return storage::SystemError("create", log_);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return storage::SystemError("create", "a socket");
  }
  socket_ = storage::Descriptor(ends[0]);
  const storage::Descriptor theirs(ends[1]);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, log.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log.get(), STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), kDriverDescriptor);
  // In a group of its own, Java does not get the terminal's Ctrl-C before its jobs are cancelled.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  std::string program = python;
  std::string package = folder_.path() + "/podium_spark";
  const std::array<char*, 3> arguments = {program.data(), package.data(), nullptr};
  const int problem =
      posix_spawnp(&pid_, program.c_str(), &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (problem == 0) return {};
  pid_ = 0;
  return Fail(Code::kIo, Format("cannot start `{}` for Spark: {}", python, std::strerror(problem)),
              "set `python` under `spark` to a Python that has pyspark and sqlglot");
}

Result<std::string> Driver::Exchange(std::string_view line) {
  while (!line.empty()) {
    const ssize_t sent = send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL);
    if (sent < 0) break;
    line.remove_prefix(sent);
  }
  std::string answer;
  std::array<char, 1 << 16> block;
  while (!answer.ends_with('\n')) {
    const ssize_t count = read(socket_.get(), block.data(), block.size());
    if (count <= 0) break;
    answer.append(block.data(), count);
  }
  // The handler is on another thread, and will end the process.
  while (is_cancelled) pause();
  if (!answer.ends_with('\n')) return Fail(Code::kIo, "Spark's driver has ended", "see " + log_);
  answer.pop_back();
  return answer;
}

Result<std::vector<std::string>> Driver::Ask(const Json& request) {
  std::vector<std::string> parts = Split(PODIUM_TRY(Exchange(request.text() + "\n")), "\t");
  const std::string status = parts.front();
  parts.erase(parts.begin());
  if (status == "done") return parts;
  parts.resize(2);
  if (status == "untranslatable") return Fail(Code::kUnsupported, parts[0]);
  return Fail(status == "failed" ? Code::kSql : Code::kIo, parts[0],
              Format("{}{}Spark's log is {}", parts[1], parts[1].empty() ? "" : "; ", log_));
}

}  // namespace podium::spark
