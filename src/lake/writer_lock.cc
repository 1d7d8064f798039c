#include "lake/writer_lock.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "base/text.h"
#include "storage/local_store.h"

namespace podium::lake {

Result<WriterLock> WriterLock::Acquire(const std::string& folder, Micros patience,
                                       const std::function<void(const std::string&)>& on_wait) {
  constexpr Micros kPause = 20'000;
  PODIUM_TRY(storage::LocalStore(folder).CreateFolders(folder));
  const std::string path = folder + "/.lock";
  storage::Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file.is_open()) return storage::SystemError("open", path);

  for (Micros waited = 0; flock(file.get(), LOCK_EX | LOCK_NB) != 0; waited += kPause) {
    if (errno != EWOULDBLOCK && errno != EINTR) return storage::SystemError("lock", path);
    const std::string holder(Trim(storage::ReadFile(path).value_or("")));
    if (waited >= patience) {
      return Fail(Code::kBusy, Format("another run (process {}) is writing this lake", holder),
                  "run again when it has ended, or give a longer --wait");
    }
    if (waited == 0) on_wait(holder);
    usleep(kPause);
  }
  // Only for the message above, so a failure to write it does not matter.
  const std::string id = Format("{:<12}", getpid());
  std::ignore = pwrite(file.get(), id.data(), id.size(), 0);
  return WriterLock(std::move(file));
}

}  // namespace podium::lake
