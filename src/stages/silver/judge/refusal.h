#pragma once

// A delivery is what one batch took from one file, or from a source's streams. A table refuses it
// if some of its rows are quarantined and none is valid. That stands until a later batch brings a
// valid row, or a rebuild judges the rows otherwise.

#include <optional>

#include "base/result.h"
#include "stages/silver/workspace.h"

namespace podium::silver {

/// The deliveries that a table has refused, from the last batch with a valid row on.
struct Refusal {
  int64_t first_batch = 0;
  int64_t rows = 0;
  bool has_whole_file = false;
};

/// Stages the table's refusal, once the judged rows are counted.
Result<void> NoteRefusal(Workspace& work);

/// Nothing if there is none, or it is only a stray event or two.
std::optional<Refusal> RefusalOf(const lake::Table& table);

}  // namespace podium::silver
