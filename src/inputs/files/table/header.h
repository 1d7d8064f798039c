#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace podium::files {

/// How many rows from the top decide a table's layout.
inline constexpr size_t kLayoutRows = 100;

/// A row from the top of a table. It is not blank.
struct SampleRow {
  std::vector<std::string> cells;
  int64_t position = 0;
  bool after_gap = false;  ///< A blank row is right above it.
  bool open = false;       ///< It may be half-written.
};

/// The index of the header, which is the first row unless titles evidently stand above it.
/// `rows.size()` if there are only remarks.
size_t FindHeader(std::span<const SampleRow> rows);

/// Whether the first row, taken for the header, starts with a number or date, as the next does, or
/// has a date above a date.
bool StartsWithData(std::span<const SampleRow> rows);

/// For such a table. As a header, that row would be lost.
std::unexpected<Error> FirstRowIsData();

/// The most common number of cells; of equally common ones, the first.
size_t UsualWidth(std::span<const SampleRow> rows);

bool IsBlankRow(std::span<const std::string_view> cells);

}  // namespace podium::files
