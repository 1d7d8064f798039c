#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "base/random.h"

namespace podium::testing {

/// An empty folder that is removed with this object.
class TempFolder {
 public:
  TempFolder() : path_(std::filesystem::temp_directory_path() / ("podium-" + RandomUuid())) {
    std::filesystem::create_directories(path_);
  }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Creates or replaces a file, and gives its absolute path.
  std::string Write(const std::string& name, std::string_view bytes) const {
    const std::filesystem::path file = path_ + "/" + name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << bytes;
    return file;
  }

 private:
  std::string path_;
};

}  // namespace podium::testing
