#include "app/cli/output/result_writer.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "app/cli/output/terminal.h"
#include "app/cli/output/text_table.h"
#include "base/memory_budget.h"
#include "base/text.h"
#include "io/sql/cursor.h"
#include "io/sql/sql_format.h"
#include "io/sql/sql_text.h"
#include "io/sql/value_text.h"
#include "io/storage/disk.h"
#include "io/storage/scratch_folder.h"
#include "tables/lake/types/types.h"
#include "tables/lake/write/parquet_writer.h"

namespace podium::cli {
namespace {

namespace fs = std::filesystem;
using File = std::unique_ptr<FILE, int (*)(FILE*)>;

/// Column widths are settled on this many rows at a time.
constexpr size_t kRowsPerLayout = 10'000;

/// DuckDB's default.
constexpr int64_t kRowsPerGroup = 122'880;

/// A guess: where the rows keep their order, DuckDB cannot end a row group by its size.
constexpr int64_t kBytesPerRow = 1000;

void Write(FILE* out, std::string_view text) { std::fwrite(text.data(), 1, text.size(), out); }

template <typename WriteRow>
Result<int64_t> ForEachRow(sql::Cursor& cursor, FILE* out, WriteRow write_row) {
  int64_t rows = 0;
  std::string text;
  while (const sql::Batch* batch = PODIUM_TRY(cursor.Next())) {
    for (size_t row = 0; row < batch->rows(); ++row, ++rows) write_row(text, *batch, row);
    Write(out, std::exchange(text, ""));
  }
  return rows;
}

Result<int64_t> WriteCsv(sql::Cursor& cursor, FILE* out, bool escape_formulas) {
  std::string header;
  sql::AppendCsvHeader(header, cursor.columns(), escape_formulas);
  Write(out, header);
  return ForEachRow(cursor, out, [&](std::string& text, const sql::Batch& batch, size_t row) {
    sql::AppendCsvRow(text, batch, row, escape_formulas);
  });
}

Result<int64_t> WriteTable(sql::Cursor& cursor, FILE* out) {
  std::vector<TextTable::Column> columns;
  columns.reserve(cursor.columns().size());
  for (const auto& [name, type] : cursor.columns())
    columns.emplace_back(name, sql::IsNumber(type.kind));
  TextTable table(columns);
  const auto add_row = [&](std::string& text, const sql::Batch& batch, size_t row) {
    if (table.pending_rows() == kRowsPerLayout) text += table.Render() + "\n";
    std::vector<std::string> cells(batch.columns(), "NULL");
    for (size_t i = 0; i < cells.size(); ++i) {
      if (!batch[i].IsNull(row)) sql::AppendText(cells[i].erase(), batch[i], row);
    }
    table.AddRow(std::move(cells));
  };
  const int64_t rows = PODIUM_TRY(ForEachRow(cursor, out, add_row));
  Write(out, table.Render() + "\n");
  return rows;
}

/// EXPLAIN gives its drawing as one cell of many lines.
Result<int64_t> WritePlan(sql::Cursor& cursor, FILE* out) {
  return ForEachRow(cursor, out, [](std::string& text, const sql::Batch& batch, size_t row) {
    for (const std::string& line : Split(batch[1].Text(row), "\n")) text += Printable(line) + "\n";
  });
}

Result<int64_t> WriteText(sql::Engine& engine, const std::string& query, const ResultFormat& format,
                          FILE* out) {
  const auto cursor =
      PODIUM_TRY(RetryIfOutOfMemory([&] { return engine.OpenCursor(engine.MakeReadable(query)); }));
  const std::vector<sql::Column>& columns = cursor->columns();
  if (format.name == "csv") return WriteCsv(*cursor, out, format.escape_formulas);
  if (format.name == "table") {
    const bool is_plan =
        sql::NamesOf(columns) == std::vector<std::string>{"explain_key", "explain_value"};
    return is_plan ? WritePlan(*cursor, out) : WriteTable(*cursor, out);
  }
  return ForEachRow(*cursor, out, [&](std::string& text, const sql::Batch& batch, size_t row) {
    sql::AppendJsonRow(text, columns, batch, row);
    text += '\n';
  });
}

/// The columns get the types that they would have in a table.
Result<int64_t> WriteParquet(sql::Engine& engine, const std::string& query,
                             const ResultFormat& format, const std::string& path) {
  size_t number = 0;
  const std::string casts = JoinEach(lake::AsStored(PODIUM_TRY(engine.Describe(query))), ", ",
                                     [&](const sql::Column& column) {
                                       const std::string type = column.type.ToSql();
                                       return PODIUM_SQL("#{number}::{type} AS {name}", ++number,
                                                         type, sql::QuoteName(column.name));
                                     });
  const int64_t group = std::min({format.most_rows_in_memory.value_or(kRowsPerGroup), kRowsPerGroup,
                                  (lake::MostRowGroupBytes() / kBytesPerRow) + 1});
  const std::string copy = PODIUM_SQL(R"(
      COPY (SELECT {casts} FROM {query}) TO {path}
      (FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE {group}))",
                                      casts, sql::Enclose(query), sql::QuoteText(path), group);
  return RetryIfOutOfMemory([&] { return engine.Integer(copy); });
}

Result<int64_t> WriteFile(sql::Engine& engine, const std::string& query, const ResultFormat& format,
                          const std::string& path) {
  if (format.most_rows_in_memory) PODIUM_TRY(engine.Execute("SET threads = 1"));
  if (format.name == "parquet") return WriteParquet(engine, query, format, path);
  const File file(std::fopen(path.c_str(), "wb"), std::fclose);
  if (file == nullptr) return storage::SystemError("create", path);
  const int64_t rows = PODIUM_TRY(WriteText(engine, query, format, file.get()));
  if (std::fflush(file.get()) != 0 || std::ferror(file.get()) != 0)
    return storage::SystemError("write", path);
  return rows;
}

}  // namespace

Result<std::string> FormatOfFile(const std::string& path) {
  const std::string extension = ToLower(fs::path(path).extension().string());
  if (extension == ".csv" || extension == ".parquet" || extension == ".jsonl")
    return extension.substr(1);
  if (extension == ".ndjson") return "jsonl";
  return Fail(Code::kUsage, Format("cannot tell the format of {} from its name", path),
              "end it with .csv, .jsonl or .parquet");
}

Result<int64_t> PrintResult(sql::Engine& engine, const std::string& query,
                            const ResultFormat& format) {
  if (format.name != "parquet") return WriteText(engine, query, format, stdout);
  if (StdoutIsTerminal()) {
    return Fail(Code::kUsage, "Parquet is not for a terminal",
                "add `--out FILE.parquet`, or redirect the output");
  }
  const storage::ScratchFolder scratch;
  const int64_t rows = PODIUM_TRY(WriteParquet(engine, query, format, scratch.path()));
  const File file(std::fopen(scratch.path().c_str(), "rb"), std::fclose);
  if (file == nullptr) return storage::SystemError("open", scratch.path());
  std::array<char, 1 << 16> block;
  while (const size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    Print({block.data(), count});
  }
  return rows;
}

Result<void> CheckResultPath(const std::string& path) {
  std::error_code ignored;
  const fs::path folder = fs::absolute(path, ignored).parent_path();
  if (!fs::is_directory(folder, ignored) ||
      (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored))) {
    return Fail(Code::kUsage, Format("cannot write a file at {}", path),
                "name a file in a folder that exists");
  }
  return {};
}

Result<int64_t> SaveResult(sql::Engine& engine, const std::string& query,
                           const ResultFormat& format, const std::string& path) {
  PODIUM_TRY(CheckResultPath(path));
  std::error_code ignored;
  const storage::ScratchFolder draft(fs::absolute(path, ignored).parent_path());
  const int64_t rows = PODIUM_TRY(WriteFile(engine, query, format, draft.path()));
  PODIUM_TRY(storage::Disk::Real().Rename(draft.path(), path));
  return rows;
}

}  // namespace podium::cli
