#pragma once

#include <memory>
#include <string>

#include "inputs/files/bytes/byte_stream.h"

struct zip;

namespace podium::files {

/// The error for a workbook that does not follow its format.
std::unexpected<Error> DamagedWorkbook(std::string_view cause);

/// A zip file. It must outlive the streams of its parts.
class Archive {
 public:
  static Result<Archive> Open(const std::string& path);

  [[nodiscard]] bool Has(const std::string& part) const;

  /// Reading fails if the part is damaged, or unpacks past the limit.
  [[nodiscard]] Result<std::unique_ptr<ByteStream>> OpenPart(const std::string& part) const;

  [[nodiscard]] int64_t stored_size() const { return stored_size_; }

 private:
  Archive(zip* handle, int64_t stored_size);

  std::unique_ptr<zip, void (*)(zip*)> handle_;
  int64_t stored_size_;
};

}  // namespace podium::files
