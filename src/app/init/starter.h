#pragma once

// New projects, for `podium init`. Nothing is overwritten: if a file is in the way, the error is
// kUsage and nothing has been written.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "inputs/files/reader.h"

namespace podium::init {

struct Created {
  std::vector<std::string> files;  ///< Relative to the project.
  std::string example_query;
  std::string ranking;             ///< The name of its recommender, if it has one.
  std::vector<std::string> notes;  ///< What the user should check or settle.
};

struct SampleSize {
  int64_t events = 20'000;  ///< The exact number of event lines, or of order rows.
  int days = 30;
  uint64_t seed = 1;
};

/// `name` is `shop` or `orders`. The sample data ends at `now`, and the same arguments give the
/// same bytes on any machine.
Result<Created> CreateFromTemplate(const std::string& folder, std::string_view name,
                                   const SampleSize& size, Micros now);

/// Infers a project from `file`, and copies the file into it. `encoding` may be empty.
Result<Created> CreateFromFile(const std::string& folder, const std::string& file,
                               const files::OpenContext& context, const std::string& encoding = {});

}  // namespace podium::init
