#include "inputs/files/xlsx/xlsx_reader.h"

#include <algorithm>

#include "base/text.h"
#include "inputs/files/dialect_text.h"
#include "inputs/files/limits.h"
#include "inputs/files/table/columns.h"
#include "inputs/files/table/header.h"
#include "inputs/files/table/spelling.h"
#include "inputs/files/xlsx/sheet.h"

namespace podium::files {
namespace {

/// The first rows, all as wide as the widest.
Result<std::vector<SampleRow>> SampleRows(const Workbook& book, int64_t skipped_rows) {
  const auto sheet = PODIUM_TRY(Sheet::Open(book));
  std::vector<SampleRow> rows;
  SheetRow row;
  std::vector<std::string_view> cells;
  size_t width = 0;
  size_t bytes = 0;
  while (rows.size() < kLayoutRows && bytes < kSampleBytes &&
         PODIUM_TRY(sheet->Next(skipped_rows, row))) {
    row.Spread(cells);
    const bool after_gap = !rows.empty() && rows.back().position + 1 < row.number;
    rows.push_back({{cells.begin(), cells.end()}, row.number, after_gap});
    width = std::max(width, cells.size());
    for (const std::string_view cell : cells) bytes += cell.size();
  }
  for (SampleRow& sampled : rows) sampled.cells.resize(width);
  return rows;
}

/// Only text says how the sheet's author spells values.
Result<values::Dialect> DetectTextSpelling(const Workbook& book, int64_t above_rows,
                                           const ReadOptions& options) {
  const auto sheet = PODIUM_TRY(Sheet::Open(book));
  SheetRow row;
  const auto next = [&](std::vector<std::string_view>& cells) -> Result<bool> {
    if (!PODIUM_TRY(sheet->Next(above_rows, row))) return false;
    for (SheetCell& cell : row.cells) {
      if (cell.is_number) cell.text = "0";
    }
    row.Spread(cells);
    return true;
  };
  return DetectSpelling(next, DecimalHabit::kPoint, options);
}

size_t HeaderIndex(std::span<const SampleRow> rows, const ReadOptions& options) {
  return options.skip_rows ? 0 : std::min(FindHeader(rows), rows.size() - 1);
}

/// Fails if a table with this header goes on in another sheet, whose rows would be left out.
Result<void> CheckIsOnlySuchSheet(Workbook& book, std::vector<std::string> header,
                                  const ReadOptions& options) {
  std::erase(header, "");
  for (auto& [name, part] : book.other_sheets) {
    std::swap(book.sheet_part, part);
    // Damage to a sheet that is not read does no harm.
    std::vector<SampleRow> rows =
        SampleRows(book, options.skip_rows.value_or(0)).value_or(std::vector<SampleRow>());
    std::swap(book.sheet_part, part);
    if (rows.size() < 2) continue;
    std::vector<std::string>& names = rows[HeaderIndex(rows, options)].cells;
    std::erase(names, "");
    if (names != header) continue;
    return Fail(Code::kBadInput,
                Format("its sheets `{}` and `{}` have the same columns",
                       Abbreviate(book.sheet_name, 100), Abbreviate(name, 100)),
                "set `sheet`; to load several sheets, give each a source of its own");
  }
  return {};
}

class XlsxReader : public Reader {
 public:
  explicit XlsxReader(Workbook book) : book_(std::move(book)) {}

  Result<void> Start(const ReadOptions& options) {
    above_rows_ = options.skip_rows.value_or(0);
    const std::vector<SampleRow> rows = PODIUM_TRY(SampleRows(book_, above_rows_));
    std::vector<std::string> header;
    if (HasHeader(options) && !rows.empty()) {
      const size_t index = HeaderIndex(rows, options);
      if (!options.header && StartsWithData(std::span(rows).subspan(index))) {
        return FirstRowIsData();
      }
      header = rows[index].cells;
      PODIUM_TRY(CheckIsOnlySuchSheet(book_, header, options));
      above_rows_ = rows[index].position;
    }
    const bool titled = !header.empty() && above_rows_ > 1;
    columns_ = PODIUM_TRY(Columns::Make(std::move(header), UsualWidth(rows), options));

    const values::Dialect spelling = PODIUM_TRY(DetectTextSpelling(book_, above_rows_, options));
    decimal_commas_ = spelling.decimal_mark == values::DecimalMark::kComma;
    dialect_ = values::RenderDialect("xlsx", spelling);
    AppendDialectWord(dialect_, "sheet", Abbreviate(book_.sheet_name, 100));
    if (titled) AppendDialectWord(dialect_, "header_line", std::to_string(above_rows_));
    sheet_ = PODIUM_TRY(Sheet::Open(book_));
    return {};
  }

  Result<bool> Next(Record& record) override {
    do {
      if (!PODIUM_TRY(sheet_->Next(above_rows_, row_))) return false;
      for (SheetCell& cell : row_.cells) {
        // The casts read every cell by the one dialect, so stored numbers have to follow it.
        if (decimal_commas_ && cell.is_number) std::ranges::replace(cell.text, '.', ',');
      }
      row_.Spread(cells_);
    } while (columns_.RepeatsHeader(cells_));
    record = {.data = columns_.Render(cells_), .position = row_.number};
    if (columns_.IsTotalsRow(cells_)) record.problem = kTotalsProblem;
    return true;
  }

  [[nodiscard]] const std::string& dialect() const override { return dialect_; }
  [[nodiscard]] int64_t bytes_read() const override { return sheet_->stored_bytes_read(); }

 private:
  Workbook book_;
  std::unique_ptr<Sheet> sheet_;
  Columns columns_;
  std::string dialect_;
  int64_t above_rows_ = 0;  ///< The number of the last row that is not data.
  bool decimal_commas_ = false;
  SheetRow row_;
  std::vector<std::string_view> cells_;
};

}  // namespace

Result<std::unique_ptr<Reader>> OpenXlsx(const std::string& path, const ReadOptions& options) {
  auto reader = std::make_unique<XlsxReader>(PODIUM_TRY(Workbook::Open(path, options.sheet)));
  PODIUM_TRY(reader->Start(options));
  return reader;
}

}  // namespace podium::files
