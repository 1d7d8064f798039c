#include "base/text.h"
#include "inputs/files/formats.h"
#include "inputs/files/table/columns.h"
#include "inputs/files/table/spelling.h"
#include "inputs/files/text/lines.h"
#include "inputs/values/dialect.h"

namespace podium::files {
namespace {

class CsvReader : public Reader {
 public:
  CsvReader(TextBuffer buffer, const CsvLayout& layout, Columns columns, std::string dialect)
      : Reader(std::move(dialect)),
        buffer_(std::move(buffer)),
        columns_(std::move(columns)),
        splitter_(layout.syntax, columns_.needed()),
        line_(layout.rows_line) {}

  Result<bool> Next(Record& record) override {
    if (!PODIUM_TRY(NextRow(record))) return false;
    if (record.problem.empty()) record.data = columns_.Render(row_.cells);
    return true;
  }

  /// The cells of the next row that has no problem.
  Result<bool> NextSoundCells(std::vector<std::string_view>& cells) {
    Record record;
    do {
      if (!PODIUM_TRY(NextRow(record))) return false;
    } while (!record.problem.empty());
    cells = row_.cells;
    return true;
  }

  [[nodiscard]] int64_t bytes_read() const override { return buffer_.stored_bytes_read(); }

 private:
  /// Leaves the row's own text in `record.data`, and its cells in `row_`.
  Result<bool> NextRow(Record& record) {
    while (columns_.needed() > 0 && PODIUM_TRY(SplitNext())) {
      const int64_t position = line_;
      line_ += row_.lines;
      buffer_.Consume(row_.size);
      if (row_.fault == QuoteFault::kNone && IsBlankRow(row_.cells)) continue;
      buffer_.MakeRecord(row_.text, row_.open, record);
      record.position = position;
      record.in_open_quote = row_.in_open_quote;
      if (columns_.RepeatsHeader(row_.cells)) continue;
      if (columns_.ReordersHeader(row_.cells)) {
        return Fail(
            Code::kBadInput,
            Format("line {} is a second header, with the columns in another order", position),
            "split the file there");
      }
      NoteProblem(record);
      return true;
    }
    return false;
  }

  Result<bool> SplitNext() {
    while (true) {
      const std::string_view text = buffer_.text();
      if (text.empty() && buffer_.at_end()) return false;
      if (text.starts_with(kUtf8Bom)) {  // Of a file that was joined to this one.
        buffer_.Consume(kUtf8Bom.size());
        continue;
      }
      if (splitter_.Split(text, buffer_.at_end(), row_)) return true;
      if (buffer_.is_full() && LineSize(text) + 1 < text.size()) {
        splitter_.SplitLine(text, row_);
        return true;
      }
      PODIUM_TRY(buffer_.Fill(line_));
    }
  }

  void NoteProblem(Record& record) {
    const QuoteFault fault = row_.fault;
    const size_t cells = row_.cells.size();
    if (record.open && (fault == QuoteFault::kUnclosed || cells < columns_.needed())) {
      record.cut_short = true;
    }
    if (!record.problem.empty()) return;
    if (fault == QuoteFault::kUnclosed) {
      record.problem = "a quote never closes; if quotes are plain text here, set `quote: \"\"`";
    } else if (fault == QuoteFault::kStray) {
      record.problem =
          "text follows a closing quote; if quotes are plain text here, set `quote: \"\"`";
    } else if (!columns_.Fits(row_.cells)) {
      problem_ =
          Format("the row has {}{}, but the table has {}", cells > kMaxColumns ? "at least " : "",
                 Counted(cells, "cell"), Counted(columns_.needed(), "column"));
      record.problem = problem_;
    } else if (columns_.IsTotalsRow(row_.cells)) {
      record.problem = kTotalsProblem;
    }
  }

  TextBuffer buffer_;
  Columns columns_;
  CsvSplitter splitter_;
  int64_t line_;
  CsvRow row_;
  std::string problem_;
};

Result<std::vector<std::string>> SplitHeader(const CsvLayout& layout, const Encoding& encoding) {
  if (layout.header.empty()) return {};
  if (!IsUtf8(layout.header)) {
    return Fail(Code::kBadInput, Format("its header has bytes that are not {}", encoding.name),
                "set the source's `encoding` (for `init`, `--encoding`) to the file's, such as "
                "windows-1252");
  }
  CsvSplitter splitter(layout.syntax, 0);
  CsvRow row;
  PODIUM_CHECK(splitter.Split(layout.header, true, row));
  return std::vector<std::string>(row.cells.begin(), row.cells.end());
}

DecimalHabit HabitOf(const std::string& delimiter, std::string_view encoding) {
  if (delimiter == ";") return DecimalHabit::kPerhapsComma;
  // Spreadsheets write tabs with UTF-16 or Windows-1252 in every locale.
  const bool point =
      delimiter == "," || ((delimiter == "\t" || delimiter.empty()) && encoding == kUtf8);
  return point ? DecimalHabit::kPoint : DecimalHabit::kNone;
}

std::string_view DelimiterName(std::string_view delimiter) {
  if (delimiter.empty()) return "none";
  if (delimiter == ";") return "semicolon";
  if (delimiter == "\t") return "tab";
  if (delimiter == "|") return "pipe";
  return delimiter == " " ? "space" : delimiter;
}

}  // namespace

Result<std::unique_ptr<Reader>> OpenCsv(const TextFile& file, const CsvLayout& layout,
                                        const ReadOptions& options) {
  Columns columns;
  if (layout.width > 0) {
    if (layout.header_is_data && !options.header) return FirstRowIsData();
    std::vector<std::string> header = PODIUM_TRY(SplitHeader(layout, file.encoding));
    columns = PODIUM_TRY(Columns::Make(std::move(header), layout.width, options));
  }
  const std::string& delimiter = layout.syntax.delimiter;

  CsvReader scout(PODIUM_TRY(file.Open(layout.rows_offset)), layout, columns, "");
  const values::Dialect spelling =
      PODIUM_TRY(DetectSpelling([&](auto& cells) { return scout.NextSoundCells(cells); },
                                HabitOf(delimiter, file.encoding.name), options));

  std::string dialect = values::RenderDialect("csv", spelling);
  if (delimiter != ",") values::AppendDialectWord(dialect, "delimiter", DelimiterName(delimiter));
  values::AppendEncodingWord(dialect, file.encoding.name);
  if (layout.header_line > 1) {
    values::AppendDialectWord(dialect, "header_line", std::to_string(layout.header_line));
  }
  TextBuffer buffer = PODIUM_TRY(file.Open(layout.rows_offset));
  return std::make_unique<CsvReader>(std::move(buffer), layout, std::move(columns),
                                     std::move(dialect));
}

}  // namespace podium::files
