#include "io/process/child.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <utility>

#include "base/text.h"
#include "io/storage/disk.h"

namespace podium::process {

Child::~Child() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

Result<void> Child::Start(std::string program, std::string argument,
                          const storage::Descriptor* log) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return storage::SystemError("create", "a socket");
  }
  socket_ = storage::Descriptor(ends[0]);
  const storage::Descriptor theirs(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (log == nullptr) {
    posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDOUT_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, log->get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, log->get(), STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, theirs.get(), 3);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  }
  const std::array<char*, 3> arguments = {program.data(), argument.data(), nullptr};
  // This path stays the running program, even after an upgrade has replaced its file.
  const char* const path = log == nullptr ? "/proc/self/exe" : program.c_str();
  const int problem = posix_spawnp(&pid_, path, &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (problem == 0) return {};
  pid_ = 0;
  errno = problem;
  return storage::SystemError("start", name_);
}

Result<void> Child::Send(std::string_view input) const {
  while (!input.empty()) {
    const ssize_t sent = send(socket_.get(), input.data(), input.size(), MSG_NOSIGNAL);
    if (sent < 0) return storage::SystemError("write to", name_);
    input.remove_prefix(sent);
  }
  return {};
}

void Child::EndInput() const { shutdown(socket_.get(), SHUT_WR); }

bool Child::Read(std::string& output) const {
  constexpr int kMilliseconds = 10;
  pollfd wanted{.fd = socket_.get(), .events = POLLIN};
  if (poll(&wanted, 1, kMilliseconds) <= 0) return true;
  std::array<char, 1 << 16> block;
  const ssize_t count = read(socket_.get(), block.data(), block.size());
  if (count > 0) output.append(block.data(), count);
  return count > 0;
}

int64_t Child::MemoryBytes() const {
  int64_t size = 0;
  int64_t resident = 0;
  int64_t shared = 0;
  std::ifstream(Format("/proc/{}/statm", pid_)) >> size >> resident >> shared;
  return (resident - shared) * getpagesize();
}

bool Child::Succeeded() {
  int status = 0;
  return waitpid(std::exchange(pid_, 0), &status, 0) < 0 || status == 0;
}

}  // namespace podium::process
