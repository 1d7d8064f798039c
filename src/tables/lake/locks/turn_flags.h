#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "base/time.h"
#include "io/storage/descriptor.h"

namespace podium::lake {

/// How a server and the writing commands agree whose turn it is. Each flag is a lock on one byte
/// of a file beside the writer's lock, so it falls when its process ends, however that happens.
///
///   command: raises kTurn, sees kLent down, raises kWriting
///   server:  sees kWriting, frees the writer's lock, raises kLent
///   command: takes the lock, writes, frees it, lowers kWriting
///   server:  takes the lock, catches up, lowers kLent
///   command: sees kLent down, lowers kTurn
///
/// A server whose clock is frozen also shares it with those commands, as the text of that file.
class TurnFlags {
 public:
  enum Flag { kServing, kTurn, kWriting, kLent };

  /// Creates `folder` if need be.
  static Result<TurnFlags> Open(const std::string& folder);

  /// False if someone else has it up.
  [[nodiscard]] Result<bool> Raise(Flag flag) const;
  void Lower(Flag flag) const;

  /// By someone else.
  [[nodiscard]] bool IsRaised(Flag flag) const;

 private:
  TurnFlags(std::string path, storage::Descriptor file)
      : path_(std::move(path)), file_(std::move(file)) {}

  std::string path_;
  storage::Descriptor file_;
};

/// For the server, while it holds the lock in `folder`.
void ShareServerClock(const std::string& folder, std::optional<Micros> frozen);

/// Nothing unless a server is running, with a frozen clock.
std::optional<Micros> FrozenServerClock(const std::string& folder);

}  // namespace podium::lake
