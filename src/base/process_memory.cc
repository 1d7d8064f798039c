#include "base/process_memory.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace podium {
namespace {

struct Residence {
  int64_t all = 0;
  int64_t of_files = 0;  ///< Mostly the program and its libraries.
};

Residence ReadResidence() {
  std::array<char, 128> text{};
  const int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const ssize_t length = read(file, text.data(), text.size() - 1);
  close(file);
  if (length <= 0) return {};
  char* at = text.data();
  std::array<int64_t, 3> pages{};  // Mapped, resident, and resident from files.
  for (int64_t& count : pages) count = std::strtoll(at, &at, 10);
  return {pages[1] * getpagesize(), pages[2] * getpagesize()};
}

}  // namespace

int64_t ResidentBytes() { return ReadResidence().all; }

int64_t BytesInUse() {
  const struct mallinfo2 heap = mallinfo2();
  return ReadResidence().of_files + static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

void ReleaseFreedMemory() { malloc_trim(0); }

void KeepFreedMemory(int64_t bytes) {
  // DuckDB allocates and frees large blocks all the time. By default each would go back to the
  // kernel, and be faulted in again page by page.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, static_cast<int>(bytes));
  mallopt(M_TOP_PAD, static_cast<int>(bytes / 16));
}

}  // namespace podium
