#include "stages/bronze/files/s3_files.h"

#include <fnmatch.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "io/storage/object_service.h"

namespace podium::bronze {
namespace {

using Parts = std::span<const std::string>;

bool Matches(Parts glob, Parts names) {
  // What is left lies under a folder that matched.
  if (glob.empty()) return std::ranges::none_of(names, IsLeftover);
  const std::string& part = glob.front();
  if (part == "**" && Matches(glob.subspan(1), names)) return true;
  if (names.empty()) return false;
  const std::string& name = names.front();
  if (part == "**") return !IsLeftover(name) && Matches(glob, names.subspan(1));
  const bool fits = part == name || (fnmatch(part.c_str(), name.c_str(), 0) == 0 &&
                                     (IsLeftover(part) || !IsLeftover(name)));
  return fits && Matches(glob.subspan(1), names.subspan(1));
}

}  // namespace

Result<std::vector<SourceFile>> ListS3Files(const std::string& lake, const std::string& glob) {
  const std::string prefix = glob.substr(0, glob.find_first_of("*?[\\"));
  const size_t folder_length = prefix.rfind('/') + 1;
  std::vector<std::string> parts = Split(glob.substr(folder_length), "/");
  std::erase(parts, "");

  std::vector<SourceFile> files;
  const std::vector<storage::StoredFile> listed =
      PODIUM_TRY(storage::ServiceOf(glob)->List(prefix));
  for (const storage::StoredFile& file : listed) {
    if (file.location.starts_with(lake + "/") ||
        !Matches(parts, Split(file.location.substr(folder_length), "/"))) {
      continue;
    }
    files.push_back({file.location, EscapeInvalidUtf8(file.location), file.size, file.modified,
                     Format("{} {}", file.size, file.version)});
  }
  return files;
}

}  // namespace podium::bronze
