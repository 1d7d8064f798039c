#include <dlfcn.h>
#include <sys/resource.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "app/cli/backends.h"
#include "app/cli/command.h"
#include "app/console/reader_process.h"
#include "backends/spark/task.h"
#include "base/memory_budget.h"

// A sanitizer has a `malloc` of its own.
#if !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)

/// Stands before the C library's, for DuckDB too, so that an `AllocationGuard` can refuse.
extern "C" [[gnu::visibility("default")]] void* malloc(size_t size) noexcept {
  using Malloc = void* (*)(size_t);
  static constinit std::atomic<Malloc> next = nullptr;
  if (size >= podium::AllocationGuard::kLargeBytes && !podium::AllocationGuard::Allows(size)) {
    errno = ENOMEM;
    return nullptr;
  }
  if (next == nullptr) next = reinterpret_cast<Malloc>(dlsym(RTLD_NEXT, "malloc"));
  return next.load()(size);
}

#endif

int main(int argc, char** argv) {
  podium::cli::RegisterBackends();
  // Writing many partitions keeps many files open.
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  podium::SetMemoryLimit(std::nullopt);
  if (argc == 2 && argv[1] == podium::console::kReaderArgument)
    return podium::console::ReaderMain();
  if (argc == 2 && argv[1] == podium::spark::kTaskArgument) return podium::spark::TaskMain();
  return podium::cli::Main(argc, argv);
}
