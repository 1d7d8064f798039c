#include "app/console/reader_process.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <fstream>

#include "base/text.h"
#include "io/http/metrics.h"
#include "io/storage/descriptor.h"
#include "io/storage/disk.h"

namespace podium::console {
namespace {

using http::Response;

constexpr int kMillisecondsBetweenLooks = 10;

/// A child whose stdin and stdout are one socket. It is killed when this ends.
class Child {
 public:
  Child() = default;
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (pid_ == 0) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  Result<void> Start(std::string_view input) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      return storage::SystemError("create", "a socket");
    }
    socket_ = storage::Descriptor(ends[0]);
    PODIUM_TRY(Spawn(storage::Descriptor(ends[1])));
    while (!input.empty()) {
      const ssize_t sent = send(socket_.get(), input.data(), input.size(), MSG_NOSIGNAL);
      if (sent < 0) return storage::SystemError("write to", "the process that reads the lake");
      input.remove_prefix(sent);
    }
    shutdown(socket_.get(), SHUT_WR);
    return {};
  }

  /// Waits a moment for more output. False at its end.
  bool Read(std::string& output) const {
    pollfd wanted{.fd = socket_.get(), .events = POLLIN};
    if (poll(&wanted, 1, kMillisecondsBetweenLooks) <= 0) return true;
    std::array<char, 1 << 16> block;
    const ssize_t count = read(socket_.get(), block.data(), block.size());
    if (count > 0) output.append(block.data(), count);
    return count > 0;
  }

  /// What it holds in memory, less the program's own code.
  [[nodiscard]] int64_t MemoryBytes() const {
    int64_t size = 0;
    int64_t resident = 0;
    int64_t shared = 0;
    std::ifstream(Format("/proc/{}/statm", pid_)) >> size >> resident >> shared;
    return (resident - shared) * getpagesize();
  }

  /// Once its output has ended.
  bool Succeeded() {
    int status = 0;
    return waitpid(std::exchange(pid_, 0), &status, 0) < 0 || status == 0;
  }

 private:
  Result<void> Spawn(const storage::Descriptor& theirs) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDOUT_FILENO);
    std::string name = "podium";
    std::string argument(kReaderArgument);
    const std::array<char*, 3> arguments = {name.data(), argument.data(), nullptr};
    // This path stays the running program, even after an upgrade has replaced its file.
    const int problem =
        posix_spawn(&pid_, "/proc/self/exe", &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (problem == 0) return {};
    pid_ = 0;
    errno = problem;
    return storage::SystemError("start", "a process to read the lake");
  }

  pid_t pid_ = 0;
  storage::Descriptor socket_{-1};
};

Response OverLimit(std::string_view code, const std::string& limit) {
  return Response::Error(
      400, code,
      Format("stopped at the console's limit of {}; ask for less, or use `podium sql`", limit));
}

}  // namespace

Response AskReader(const Question& question, const std::stop_token& stop) {
  const Limits& limits = question.limits;
  const Micros deadline = http::SteadyClock() + limits.time;
  Child child;
  if (const Result<void> started = child.Start(question.Encode()); !started) {
    return Refusal(started.error());
  }
  std::string output;
  while (child.Read(output)) {
    if (stop.stop_requested()) return Response::Error(503, "stopping", "the server is stopping");
    if (http::SteadyClock() > deadline) {
      return OverLimit("time_limit", Counted(limits.time / kSecond, "second"));
    }
    if (child.MemoryBytes() > limits.memory_bytes) {
      return OverLimit("memory_limit", HumanBytes(limits.memory_bytes) + " of memory");
    }
    if (output.size() > kMostAnswerBytes) {
      return OverLimit("size_limit", HumanBytes(kMostAnswerBytes) + " in an answer");
    }
  }
  if (!child.Succeeded()) output.clear();
  Result<Response> answer = DecodeAnswer(output);
  return answer ? *std::move(answer) : Refusal(answer.error());
}

}  // namespace podium::console
