#pragma once

#include <memory>
#include <string>

#include "records/bytes/byte_stream.h"

namespace podium::records {

/// A file that is removed with this object.
class ScratchFile {
 public:
  /// Copies the rest of `content` into a new file in `folder`.
  static Result<std::unique_ptr<ScratchFile>> Create(const std::string& folder,
                                                     ByteStream& content);

  explicit ScratchFile(std::string path) : path_(std::move(path)) {}
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace podium::records
