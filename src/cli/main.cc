#include <sys/resource.h>

#include "cli/commands.h"

int main(int argc, char** argv) {
  // Writing many partitions keeps many files open.
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  return podium::cli::Main(argc, argv);
}
