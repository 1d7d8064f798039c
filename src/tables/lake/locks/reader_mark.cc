#include "tables/lake/locks/reader_mark.h"

#include <fcntl.h>

namespace podium::lake {
namespace {

storage::Descriptor OpenFolder(const std::string& folder) {
  return storage::Descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

struct flock Span(short type, Micros first, Micros end) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = first, .l_len = end - first};
}

}  // namespace

storage::Descriptor MarkReader(const std::string& folder) {
  storage::Descriptor mark = OpenFolder(folder);
  const Micros now = WallClock();
  struct flock range = Span(F_RDLCK, now, now + 1);
  if (mark.is_open()) fcntl(mark.get(), F_OFD_SETLK, &range);
  return mark;
}

std::optional<Micros> OldestReader(const std::string& folder, Micros horizon) {
  const storage::Descriptor probe = OpenFolder(folder);
  std::optional<Micros> oldest;
  for (Micros end = WallClock() + 1; probe.is_open() && end > horizon;) {
    struct flock range = Span(F_WRLCK, horizon, end);
    if (fcntl(probe.get(), F_OFD_GETLK, &range) != 0 || range.l_type == F_UNLCK) break;
    oldest = end = range.l_start;
  }
  return oldest;
}

}  // namespace podium::lake
