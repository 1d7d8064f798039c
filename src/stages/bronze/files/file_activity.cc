#include "stages/bronze/files/file_activity.h"

#include <fcntl.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "io/storage/descriptor.h"

namespace podium::bronze {

bool HasWriter(const SourceFile& source_file) {
  if (source_file.is_remote()) return false;
  const storage::Descriptor file(open(source_file.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  // The kernel refuses a read lease on a file that is open for writing. A writer that comes while
  // the lease is held sends a signal, and SIGURG is ignored.
  return file.is_open() && fcntl(file.get(), F_SETSIG, SIGURG) == 0 &&
         fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
}

bool IsRecent(const SourceFile& file) {
  return std::abs(WallClock() - file.modified) < kSettleTime;
}

bool HasChanged(const SourceFile& file) {
  if (file.is_remote()) return false;
  const std::optional<SourceFile> now = DescribeFile(file.path, file.name);
  return !now || now->fingerprint != file.fingerprint;
}

bool IsBeingWritten(const SourceFile& file) {
  if (file.is_remote()) return false;
  if (HasWriter(file)) return true;
  if (const Micros age = WallClock() - file.modified; std::abs(age) < kSecond) {
    std::this_thread::sleep_for(std::chrono::microseconds(kSecond - age));
  }
  return HasChanged(file);
}

}  // namespace podium::bronze
