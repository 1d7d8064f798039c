#include "inputs/files/xlsx/sheet.h"

#include <algorithm>

#include "inputs/files/limits.h"
#include "inputs/files/text/lines.h"

namespace podium::files {
namespace {

/// `C7` gives 2. Nothing if the reference has no letters.
std::optional<size_t> ColumnOf(std::string_view reference) {
  size_t number = 0;
  for (const char c : reference) {
    if (c < 'A' || c > 'Z' || number > kMaxColumns) break;
    number = (number * 26) + (c - 'A' + 1);
  }
  return number == 0 ? std::nullopt : std::optional(number - 1);
}

}  // namespace

void SheetRow::Spread(std::vector<std::string_view>& texts) const {
  texts.clear();
  for (const SheetCell& cell : cells) {
    if (texts.size() <= cell.column) texts.resize(cell.column + 1);
    texts[cell.column] = cell.text;
  }
}

Result<std::unique_ptr<Sheet>> Sheet::Open(const Workbook& book) {
  return std::make_unique<Sheet>(book, PODIUM_TRY(book.archive.OpenPart(book.sheet_part)));
}

Result<bool> Sheet::Next(int64_t after, SheetRow& row) {
  while (const XmlTag* tag = PODIUM_TRY(xml_.Next())) {
    if (!tag->Starts("row")) continue;
    const size_t stated = std::min<size_t>(ParseIndex(tag->Attribute("r")).value_or(0), INT32_MAX);
    row.number = last_number_ = std::max(last_number_ + 1, static_cast<int64_t>(stated));
    PODIUM_TRY(ReadCells(row));
    if (row.number > after && !std::ranges::all_of(row.cells, IsBlank, &SheetCell::text))
      return true;
  }
  return false;
}

Result<void> Sheet::ReadCells(SheetRow& row) {
  row.cells.clear();
  size_t next_column = 0;
  size_t row_bytes = 0;
  while (const XmlTag* tag = PODIUM_TRY(xml_.Next())) {
    if (tag->Ends("row")) break;
    if (!tag->Starts("c")) continue;
    SheetCell cell{.column = ColumnOf(tag->Attribute("r")).value_or(next_column)};
    if (cell.column >= kMaxColumns || row.cells.size() >= kMaxColumns) return TooManyColumns();
    next_column = cell.column + 1;
    PODIUM_TRY(ReadCell(*tag, cell));
    row_bytes += cell.text.size();
    if (row_bytes > kMaxRecordBytes) return RecordTooLarge(row.number);
    if (!cell.text.empty()) row.cells.push_back(std::move(cell));
  }
  // Shared strings are a second kind of compression.
  text_bytes_ += static_cast<int64_t>(row_bytes);
  return CheckUnpackRatio(book_.archive.stored_size(), text_bytes_);
}

Result<void> Sheet::ReadCell(const XmlTag& start, SheetCell& cell) {
  const std::string type(start.Attribute("t"));
  const size_t style_index = ParseIndex(start.Attribute("s")).value_or(0);
  std::string value;
  std::optional<std::string> formula;
  while (const XmlTag* tag = PODIUM_TRY(xml_.Next())) {
    if (tag->Ends("c")) break;
    if (tag->Ends("v")) value = tag->text;
    if (tag->Ends("f")) formula = tag->text;
    if (tag->Starts("is") && cell.text.empty()) PODIUM_TRY(ReadRichText(xml_, "is", cell.text));
  }
  if (value.empty()) {
    // A formula that was never computed must not pass for an empty cell.
    if (formula && type != "str" && type != "inlineStr") cell.text = "=" + *formula;
  } else if (type == "s") {
    const std::optional<size_t> index = ParseIndex(value);
    if (!index || *index >= book_.string_ends.size()) {
      return DamagedWorkbook("a cell refers to a string that it does not have");
    }
    cell.text = book_.SharedString(*index);
  } else if (type == "b") {
    cell.text = value == "0" || value == "false" ? "false" : "true";
  } else if (type.empty() || type == "n") {
    const auto style =
        style_index < book_.styles.size() ? book_.styles[style_index] : NumberStyle();
    cell.text = NumberText(value, style, book_.counts_from_1904);
    cell.is_number = style.kind == NumberStyle::Kind::kNumber;
  } else {
    AppendCellText(cell.text, value);
  }
  return {};
}

}  // namespace podium::files
