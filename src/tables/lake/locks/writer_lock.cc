#include "tables/lake/locks/writer_lock.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "io/storage/disk.h"

namespace podium::lake {
namespace {

constexpr Micros kPause = 20'000;

/// A server is waited for at least this long, and in silence at first.
constexpr Micros kPatienceWithServer = 10 * kMinute;
constexpr Micros kSilenceWithServer = 5 * kSecond;

std::string LockPath(const std::string& folder) { return folder + "/.lock"; }

std::string HolderOf(const std::string& folder) {
  return std::string(Trim(storage::ReadFile(LockPath(folder)).value_or("")));
}

Result<storage::Descriptor> OpenLock(const std::string& folder) {
  storage::Descriptor file(open(LockPath(folder).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file.is_open()) return storage::SystemError("open", LockPath(folder));
  return file;
}

Result<bool> TryToLock(const storage::Descriptor& file, const std::string& folder) {
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK || errno == EINTR) return false;
    return storage::SystemError("lock", LockPath(folder));
  }
  // Only for messages, so a failure to write it does not matter.
  const std::string id = Format("{:<12}", getpid());
  std::ignore = pwrite(file.get(), id.data(), id.size(), 0);
  return true;
}

}  // namespace

Result<WriterLock> WriterLock::Acquire(const std::string& folder, Micros patience,
                                       const std::function<void(const std::string&)>& on_wait) {
  TurnFlags flags = PODIUM_TRY(TurnFlags::Open(folder));
  storage::Descriptor file = PODIUM_TRY(OpenLock(folder));
  Micros waited = 0;
  bool has_told = !on_wait;
  const auto pause = [&](Micros limit, Micros silence) -> Result<void> {
    if (waited >= limit) {
      return Fail(Code::kBusy,
                  Format("another run (process {}) is writing this lake", HolderOf(folder)),
                  "run again when it has ended, or give a longer --wait");
    }
    if (waited >= silence && !std::exchange(has_told, true)) on_wait(HolderOf(folder));
    usleep(kPause);
    waited += kPause;
    return {};
  };
  const Micros with_server = std::max(patience, kPatienceWithServer);
  while (!PODIUM_TRY(flags.Raise(TurnFlags::kTurn))) PODIUM_TRY(pause(patience, 0));
  while (flags.IsRaised(TurnFlags::kLent)) PODIUM_TRY(pause(with_server, kSilenceWithServer));
  PODIUM_TRY(flags.Raise(TurnFlags::kWriting));
  while (true) {
    if (flags.IsRaised(TurnFlags::kServing) && !flags.IsRaised(TurnFlags::kLent)) {
      PODIUM_TRY(pause(with_server, kSilenceWithServer));
    } else if (PODIUM_TRY(TryToLock(file, folder))) {
      return WriterLock(std::move(flags), std::move(file));
    } else {
      PODIUM_TRY(pause(patience, 0));
    }
  }
}

WriterLock::~WriterLock() {
  file_ = storage::Descriptor(-1);
  flags_.Lower(TurnFlags::kWriting);
  for (Micros waited = 0; flags_.IsRaised(TurnFlags::kLent) && waited < kPatienceWithServer;
       waited += kPause) {
    usleep(kPause);
  }
}

Result<ServerLock> ServerLock::Claim(const std::string& folder) {
  TurnFlags flags = PODIUM_TRY(TurnFlags::Open(folder));
  if (!PODIUM_TRY(flags.Raise(TurnFlags::kServing))) {
    return Fail(Code::kBusy, "another `podium serve` is writing this lake",
                "stop that one, or add --read-only to start a replica");
  }
  return ServerLock(folder, std::move(flags), PODIUM_TRY(OpenLock(folder)));
}

Result<bool> ServerLock::TryToTake() {
  if (is_lent_ && IsWanted()) return false;
  return TryToLock(file_, folder_);
}

Result<void> ServerLock::Lend() {
  flock(file_.get(), LOCK_UN);
  is_lent_ = true;
  PODIUM_TRY(flags_.Raise(TurnFlags::kLent));
  return {};
}

void ServerLock::EndLoan() {
  flags_.Lower(TurnFlags::kLent);
  is_lent_ = false;
}

}  // namespace podium::lake
