#pragma once

// What one key of a silver table showed at each time, from the log of its rows. Two times are at
// play: the time T as of which the table is read, and the time of the event that looks a key up.

#include <cstdint>
#include <span>
#include <vector>

#include "stages/features/sweep/program.h"

namespace podium::features {

/// A version or a delete.
struct LoggedRow {
  int64_t rank;     ///< From 1, by `order_by` and then arrival.
  int64_t place;    ///< Grows with the rank. Of the rows with one place, the last counts.
  int64_t content;  ///< 0 for a delete. A row with the content of the one before opens no version.
  Micros opens;     ///< Its `effective_from`.
  Micros known;     ///< It is in the table as of the times after this.
};

/// As of the times after `from`, up to and including `until`, the row of this `rank` is valid from
/// `opens` up to but not including `closes`. A rank of 0 is no row.
struct Period {
  int64_t rank;
  Micros opens;
  Micros closes;
  Micros from;
  Micros until;
};

/// The key's versions, each with its `effective_from` and `effective_to`.
std::vector<Period> ReplayVersions(std::span<const LoggedRow> log);

/// The row that a look-up finds: the greatest that has opened, else the first version. Each pair of
/// times lies in exactly one period.
std::vector<Period> ReplayLookups(std::span<const LoggedRow> log);

/// The same for events that are not later than T, cut so that any two periods are valid for the
/// same times or share none.
std::vector<Period> CutIntoStrips(std::span<const Period> periods);

}  // namespace podium::features
