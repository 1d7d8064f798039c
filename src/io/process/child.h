#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "io/storage/descriptor.h"

namespace podium::process {

/// Another process, which is reached through a socket. It is killed when this object ends.
class Child {
 public:
  /// `name` is for errors, as in "the process that reads the lake".
  explicit Child(std::string name) : name_(std::move(name)) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Starts a copy of this program, whose stdin and stdout are the socket. `argument` tells `main`
  /// what it is for.
  [[nodiscard]] Result<void> Start(std::string_view argument) {
    return Start("podium", std::string(argument), nullptr);
  }

  /// With a `log`, starts another program, which prints there and has the socket as descriptor 3.
  /// It has a process group of its own, so the terminal's Ctrl-C does not reach it.
  [[nodiscard]] Result<void> Start(std::string program, std::string argument,
                                   const storage::Descriptor* log);

  [[nodiscard]] Result<void> Send(std::string_view input) const;
  void EndInput() const;

  /// Waits a moment for more output. False at its end.
  bool Read(std::string& output) const;

  /// What it holds in memory, less the program's own code.
  [[nodiscard]] int64_t MemoryBytes() const;

  /// Once its output has ended.
  bool Succeeded();

 private:
  std::string name_;
  pid_t pid_ = 0;
  storage::Descriptor socket_{-1};
};

}  // namespace podium::process
