#pragma once

// What each NAME_fuzzer.cc defines. A broken promise aborts, as a sanitizer's report does.

#include <string>
#include <string_view>
#include <vector>

#include "io/storage/descriptor.h"

namespace podium::fuzz {

/// Sound inputs to start from, made by Podium's writers or by its tests'.
std::vector<std::string> Seeds();

void Try(std::string_view input);

/// A file in memory, for readers that take a path.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes);
  [[nodiscard]] std::string path() const;

 private:
  storage::Descriptor file_;
};

}  // namespace podium::fuzz
