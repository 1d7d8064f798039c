// Preloaded into `podium`, this records each call that touches a file under SHIM_ROOT, whichever
// library makes it, and appends it to SHIM_TRACE for disk.py. Each such call is a step.
//
// SHIM_FAIL_AT=N makes step N fail with EIO. SHIM_FULL_AT=N fills the disk at step N, for good.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

namespace podium::testing {
namespace {

namespace fs = std::filesystem;

enum class Call : char {
  kRead = 'r',
  kCreate = 'c',
  kMakeFolder = 'm',
  kWrite = 'w',
  kTruncate = 't',
  kSync = 's',
  kSyncAll = 'S',
  kRename = 'n',
  kLink = 'l',
  kRemove = 'x',
};

struct Step {
  Call call;
  std::string path;
  int64_t offset = 0;      ///< Of a write; the size after a truncation; whether an open truncates.
  std::string_view bytes;  ///< Of a write; the new path of a rename or link.
};

/// What precedes a step's path and bytes in the trace.
struct Header {
  int64_t call;
  int64_t outcome;  ///< 0 if it was done, 1 if the system refused it, 2 if the shim did.
  int64_t nanoseconds;
  int64_t offset;
  int64_t path_size;
  int64_t bytes_size;
};

std::string Setting(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

class Recorder {
 public:
  /// It is never destroyed, since libraries write as the process exits.
  static Recorder& Get() {
    static auto* const recorder = new Recorder;
    return *recorder;
  }

  /// `perform` makes the system call, and may complete `step`.
  int64_t Take(Step& step, const std::function<int64_t()>& perform) {
    if (!(step.path + "/").starts_with(root_)) return perform();
    const std::scoped_lock lock(mutex_);
    const int injected = ErrorFor(step, steps_++);
    const int64_t result = injected != 0 ? -1 : perform();
    const int cause = injected != 0 ? injected : errno;
    Append(step, injected != 0 ? 2 : result < 0 ? 1 : 0);
    errno = cause;
    return result;
  }

 private:
  [[nodiscard]] int ErrorFor(const Step& step, int64_t number) const {
    if (number == fail_at_) return EIO;
    if (full_at_ < 0 || number < full_at_) return 0;
    const bool adds_name = (step.call == Call::kCreate || step.call == Call::kMakeFolder) &&
                           access(step.path.c_str(), F_OK) != 0;
    return number == full_at_ || adds_name || step.call == Call::kWrite ? ENOSPC : 0;
  }

  /// In one write, as several processes may share the trace.
  void Append(const Step& step, int outcome) const {
    timespec now{};
    clock_gettime(CLOCK_REALTIME, &now);
    const Header header{static_cast<int64_t>(step.call),
                        outcome,
                        (now.tv_sec * 1'000'000'000) + now.tv_nsec,
                        step.offset,
                        std::ssize(step.path),
                        std::ssize(step.bytes)};
    std::string record(reinterpret_cast<const char*>(&header), sizeof header);
    record.append(step.path).append(step.bytes);
    if (syscall(SYS_write, trace_, record.data(), record.size()) < 0) std::abort();
  }

  std::string root_ = Setting("SHIM_ROOT", "/nowhere") + "/";
  int64_t fail_at_ = std::stoll(Setting("SHIM_FAIL_AT", "-1"));
  int64_t full_at_ = std::stoll(Setting("SHIM_FULL_AT", "-1"));
  int64_t trace_ = syscall(SYS_openat, AT_FDCWD, Setting("SHIM_TRACE", "/dev/null").c_str(),
                           O_WRONLY | O_APPEND | O_CLOEXEC);
  std::mutex mutex_;
  int64_t steps_ = 0;
};

/// Empty for a file that has been removed.
std::string PathOf(int descriptor) {
  std::error_code ignored;
  const std::string path = fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
  return path.ends_with(" (deleted)") ? "" : path;
}

std::string PathOf(int folder, const char* name) {
  fs::path path = name;
  if (path.is_relative()) {
    path = (folder == AT_FDCWD ? fs::current_path() : fs::path(PathOf(folder))) / path;
  }
  return path.lexically_normal();
}

template <typename... Arguments>
int Take(Step step, int64_t system_call, Arguments... arguments) {
  return static_cast<int>(
      Recorder::Get().Take(step, [&] { return syscall(system_call, arguments...); }));
}

int OpenIn(int folder, const char* name, int flags, va_list rest) {
  const bool creates = (flags & O_CREAT) != 0;
  const mode_t mode = creates ? va_arg(rest, mode_t) : 0;
  return Take({creates ? Call::kCreate : Call::kRead, PathOf(folder, name), flags & O_TRUNC},
              SYS_openat, folder, name, flags, mode);
}

}  // namespace

// Each is exported under the C library's name for it.
extern "C" {
int Open(const char* name, int flags, ...) asm("open");
int Open64(const char* name, int flags, ...) asm("open64") __attribute__((alias("open")));
int OpenAt(int folder, const char* name, int flags, ...) asm("openat");
FILE* OpenStream(const char* name, const char* mode) asm("fopen");
FILE* OpenStream64(const char* name, const char* mode) asm("fopen64")
    __attribute__((alias("fopen")));
ssize_t Write(int file, const char* bytes, size_t size) asm("write");
ssize_t WritePieces(int file, const iovec* pieces, int count) asm("writev");
ssize_t WriteAt(int file, const char* bytes, size_t size, off_t offset) asm("pwrite");
ssize_t WriteAt64(int file, const char* bytes, size_t size, off_t offset) asm("pwrite64")
    __attribute__((alias("pwrite")));
int Truncate(int file, off_t size) asm("ftruncate");
int Truncate64(int file, off_t size) asm("ftruncate64") __attribute__((alias("ftruncate")));
int Sync(int file) asm("fsync");
int SyncData(int file) asm("fdatasync") __attribute__((alias("fsync")));
int SyncAll(int file) asm("syncfs");
int MakeFolder(const char* name, mode_t mode) asm("mkdir");
int Rename(const char* from, const char* to) asm("rename");
int Link(const char* from, const char* to) asm("link");
int RemoveAt(int folder, const char* name, int flags) asm("unlinkat");
int RemoveFile(const char* name) asm("unlink");
int RemoveFolder(const char* name) asm("rmdir");
int Remove(const char* name) asm("remove");
}

int Open(const char* name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int file = OpenIn(AT_FDCWD, name, flags, rest);
  va_end(rest);
  return file;
}

int OpenAt(int folder, const char* name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int file = OpenIn(folder, name, flags, rest);
  va_end(rest);
  return file;
}

FILE* OpenStream(const char* name, const char* mode) {
  const auto real = reinterpret_cast<decltype(&OpenStream)>(dlsym(RTLD_NEXT, "fopen"));
  Step step{*mode == 'r' ? Call::kRead : Call::kCreate, PathOf(AT_FDCWD, name),
            *mode == 'w' ? 1 : 0};
  FILE* stream = nullptr;
  Recorder::Get().Take(step, [&] {
    stream = real(name, mode);
    return stream != nullptr ? 0 : -1;
  });
  return stream;
}

ssize_t Write(int file, const char* bytes, size_t size) {
  Step step{Call::kWrite, PathOf(file)};
  return Recorder::Get().Take(step, [&] {
    const ssize_t written = syscall(SYS_write, file, bytes, size);
    if (written <= 0 || !step.path.starts_with('/')) return written;
    step.offset = lseek(file, 0, SEEK_CUR) - written;
    step.bytes = {bytes, static_cast<size_t>(written)};
    return written;
  });
}

ssize_t WritePieces(int file, const iovec* pieces, int count) {
  std::string bytes;
  for (int i = 0; i < count; ++i) {
    bytes.append(static_cast<const char*>(pieces[i].iov_base), pieces[i].iov_len);
  }
  return Write(file, bytes.data(), bytes.size());
}

ssize_t WriteAt(int file, const char* bytes, size_t size, off_t offset) {
  return Take({Call::kWrite, PathOf(file), offset, {bytes, size}}, SYS_pwrite64, file, bytes, size,
              offset);
}

int Truncate(int file, off_t size) {
  return Take({Call::kTruncate, PathOf(file), size}, SYS_ftruncate, file, size);
}

int Sync(int file) { return Take({Call::kSync, PathOf(file)}, SYS_fsync, file); }

/// The real one would wait for every other test's writes.
int SyncAll(int file) { return Take({Call::kSyncAll, PathOf(file)}, SYS_fsync, file); }

int MakeFolder(const char* name, mode_t mode) {
  return Take({Call::kMakeFolder, PathOf(AT_FDCWD, name)}, SYS_mkdirat, AT_FDCWD, name, mode);
}

int Rename(const char* from, const char* to) {
  const std::string target = PathOf(AT_FDCWD, to);
  return Take({Call::kRename, PathOf(AT_FDCWD, from), 0, target}, SYS_renameat, AT_FDCWD, from,
              AT_FDCWD, to);
}

int Link(const char* from, const char* to) {
  const std::string target = PathOf(AT_FDCWD, to);
  return Take({Call::kLink, PathOf(AT_FDCWD, from), 0, target}, SYS_linkat, AT_FDCWD, from,
              AT_FDCWD, to, 0);
}

int RemoveAt(int folder, const char* name, int flags) {
  return Take({Call::kRemove, PathOf(folder, name)}, SYS_unlinkat, folder, name, flags);
}

int RemoveFile(const char* name) { return RemoveAt(AT_FDCWD, name, 0); }

int RemoveFolder(const char* name) { return RemoveAt(AT_FDCWD, name, AT_REMOVEDIR); }

int Remove(const char* name) {
  std::error_code ignored;
  return fs::is_directory(fs::symlink_status(name, ignored)) ? RemoveFolder(name)
                                                             : RemoveFile(name);
}

}  // namespace podium::testing
