#pragma once

#include <functional>
#include <string>

#include "base/result.h"
#include "base/time.h"
#include "io/storage/descriptor.h"
#include "tables/lake/locks/turn_flags.h"

namespace podium::lake {

/// The right to write a lake. The kernel frees it when its process ends, however that happens.
class WriterLock {
 public:
  /// Creates `folder` if need be. While another command holds the lock, this calls `on_wait` once
  /// with that process's id, and gives kBusy after `patience`. A server lends its lock as soon as
  /// its cycle ends.
  static Result<WriterLock> Acquire(const std::string& folder, Micros patience,
                                    const std::function<void(const std::string&)>& on_wait);

  WriterLock(WriterLock&&) noexcept = default;
  WriterLock& operator=(WriterLock&&) noexcept = default;

  /// If a server lent it, waits until that has caught up with what was written.
  ~WriterLock();

 private:
  WriterLock(TurnFlags flags, storage::Descriptor file)
      : flags_(std::move(flags)), file_(std::move(file)) {}

  TurnFlags flags_;
  storage::Descriptor file_;
};

/// A server's hold on the writer's lock, which it lends to commands. No call waits.
class ServerLock {
 public:
  /// Does not take the lock yet. kBusy if the lake has another server.
  static Result<ServerLock> Claim(const std::string& folder);

  /// False while a command has it, or has been promised it.
  [[nodiscard]] Result<bool> TryToTake();

  [[nodiscard]] bool IsWanted() const { return flags_.IsRaised(TurnFlags::kWriting); }
  [[nodiscard]] Result<void> Lend();

  /// Once it has the lock again and has caught up: lets the command end.
  void EndLoan();

 private:
  ServerLock(std::string folder, TurnFlags flags, storage::Descriptor file)
      : folder_(std::move(folder)), flags_(std::move(flags)), file_(std::move(file)) {}

  std::string folder_;
  TurnFlags flags_;
  storage::Descriptor file_;
  bool is_lent_ = false;
};

}  // namespace podium::lake
