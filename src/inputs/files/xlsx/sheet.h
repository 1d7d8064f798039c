#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "inputs/files/xlsx/workbook.h"

namespace podium::files {

struct SheetCell {
  size_t column = 0;
  std::string text;
  bool is_number = false;  ///< Stored as a number, so `text` has a decimal point if any.
};

struct SheetRow {
  int64_t number = 0;
  std::vector<SheetCell> cells;  ///< Those that are not empty.

  /// Sets `texts` to one view for each column, up to the last that is not empty.
  void Spread(std::vector<std::string_view>& texts) const;
};

/// Streams the rows of a workbook's sheet. The workbook must outlive it.
class Sheet {
 public:
  static Result<std::unique_ptr<Sheet>> Open(const Workbook& book);

  Sheet(const Workbook& book, std::unique_ptr<ByteStream> part)
      : book_(book), xml_(std::move(part)) {}

  /// The next row that is not blank and whose number is above `after`. False at the end.
  [[nodiscard]] Result<bool> Next(int64_t after, SheetRow& row);

  [[nodiscard]] int64_t stored_bytes_read() const { return xml_.stored_bytes_read(); }

 private:
  [[nodiscard]] Result<void> ReadCells(SheetRow& row);
  [[nodiscard]] Result<void> ReadCell(const XmlTag& start, SheetCell& cell);

  const Workbook& book_;
  XmlReader xml_;
  int64_t last_number_ = 0;
  int64_t text_bytes_ = 0;
};

}  // namespace podium::files
