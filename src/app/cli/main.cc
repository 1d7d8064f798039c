#include <malloc.h>
#include <sys/resource.h>

#include "app/cli/backends.h"
#include "app/cli/command.h"
#include "app/console/reader_process.h"
#include "backends/spark/task.h"

int main(int argc, char** argv) {
  podium::cli::RegisterBackends();
  // Writing many partitions keeps many files open.
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  // DuckDB allocates and frees large blocks all the time. By default each would go back to the
  // kernel, and be faulted in again page by page.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_TOP_PAD, 16 << 20);
  if (argc == 2 && argv[1] == podium::console::kReaderArgument)
    return podium::console::ReaderMain();
  if (argc == 2 && argv[1] == podium::spark::kTaskArgument) return podium::spark::TaskMain();
  return podium::cli::Main(argc, argv);
}
