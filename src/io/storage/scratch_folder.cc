#include "io/storage/scratch_folder.h"

#include <filesystem>

#include "base/random.h"

namespace podium::storage {

std::string TemporaryFolder() {
  std::error_code ignored;
  return std::filesystem::temp_directory_path(ignored);
}

ScratchFolder::ScratchFolder(const std::string& parent)
    : path_(parent + "/.podium-" + RandomUuid()) {}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace podium::storage
