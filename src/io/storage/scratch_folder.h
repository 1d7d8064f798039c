#pragma once

#include <string>

namespace podium::storage {

/// The system's folder for temporary files.
std::string TemporaryFolder();

/// A new path under `parent`. Whatever is made there is removed with this object.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::string& parent = TemporaryFolder());
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace podium::storage
