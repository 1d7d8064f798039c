#include "tables/lake/locks/turn_flags.h"

#include <fcntl.h>

#include <cerrno>
#include <fstream>

#include "io/storage/local_store.h"

namespace podium::lake {
namespace {

std::string PathIn(const std::string& folder) { return folder + "/.turns"; }

std::optional<Micros> ReadClock(const std::string& folder) {
  return ParseIsoInstant(storage::ReadFile(PathIn(folder)).value_or(""));
}

struct flock ByteLock(short type, TurnFlags::Flag flag) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = flag, .l_len = 1};
}

}  // namespace

Result<TurnFlags> TurnFlags::Open(const std::string& folder) {
  PODIUM_TRY(storage::LocalStore(folder).CreateFolders(folder));
  const std::string path = PathIn(folder);
  storage::Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file.is_open()) return storage::SystemError("open", path);
  return TurnFlags(path, std::move(file));
}

Result<bool> TurnFlags::Raise(Flag flag) const {
  auto lock = ByteLock(F_WRLCK, flag);
  if (fcntl(file_.get(), F_OFD_SETLK, &lock) == 0) return true;
  if (errno == EAGAIN || errno == EACCES) return false;
  return storage::SystemError("lock", path_);
}

void TurnFlags::Lower(Flag flag) const {
  auto lock = ByteLock(F_UNLCK, flag);
  if (file_.is_open()) fcntl(file_.get(), F_OFD_SETLK, &lock);
}

bool TurnFlags::IsRaised(Flag flag) const {
  auto lock = ByteLock(F_WRLCK, flag);
  return file_.is_open() && fcntl(file_.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

void ShareServerClock(const std::string& folder, std::optional<Micros> frozen) {
  if (ReadClock(folder) == frozen) return;
  std::ofstream(PathIn(folder)) << frozen.transform(FormatInstant).value_or("");
}

std::optional<Micros> FrozenServerClock(const std::string& folder) {
  const std::optional<Micros> clock = ReadClock(folder);
  if (!clock) return {};
  const Result<TurnFlags> flags = TurnFlags::Open(folder);
  return flags && flags->IsRaised(TurnFlags::kServing) ? clock : std::nullopt;
}

}  // namespace podium::lake
