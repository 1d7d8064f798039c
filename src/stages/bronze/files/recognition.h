#pragma once

// Which of a source's files are new arrivals, and which are files that it has read: under their
// own names or others, packed or not, and perhaps grown.

#include <vector>

#include "stages/bronze/files/arrival.h"
#include "stages/bronze/files/ledger.h"
#include "stages/bronze/files/source_files.h"
#include "stages/bronze/ingest_context.h"

namespace podium::bronze {

/// A file that is there twice, because it is being compressed or rotated.
struct Copy {
  SourceFile file;
  SourceFile original;
};

struct Recognition {
  std::vector<Candidate> candidates;  ///< By name.
  std::vector<Copy> copies;           ///< Each is to take its original's entry, once that is read.
  /// Whether a file that was read under other settings has been touched, or has come back.
  bool found_other_settings = false;
};

/// Moves the entries of `ledger` to where their files now are. That holds whether or not the
/// candidates are then read. Reports to the outcome.
Recognition Recognize(const IngestContext& context, const Listing& listing, Ledger& ledger);

}  // namespace podium::bronze
