#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "inputs/files/xlsx/archive.h"
#include "inputs/files/xlsx/cell_text.h"
#include "inputs/files/xlsx/xml_reader.h"

namespace podium::files {

/// What is needed to read one sheet of an xlsx file.
struct Workbook {
  /// An empty `sheet` means the first visible one.
  static Result<Workbook> Open(const std::string& path, const std::string& sheet);

  [[nodiscard]] std::string_view SharedString(size_t index) const {
    const size_t start = index == 0 ? 0 : string_ends[index - 1];
    return std::string_view(strings).substr(start, string_ends[index] - start);
  }

  Archive archive;
  std::string sheet_name;
  std::string sheet_part;
  /// The names and parts of the other visible sheets, unless a sheet was asked for.
  std::vector<std::pair<std::string, std::string>> other_sheets;
  bool counts_from_1904 = false;
  std::vector<NumberStyle> styles;  ///< By a cell's style index.
  std::string strings;              ///< The shared strings, end to end.
  std::vector<uint32_t> string_ends;
};

/// Appends the text of the string element that has just started and ends with `element`.
Result<void> ReadRichText(XmlReader& xml, std::string_view element, std::string& out);

}  // namespace podium::files
