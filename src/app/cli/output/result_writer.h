#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"
#include "io/sql/engine.h"

namespace podium::cli {

struct ResultFormat {
  std::string name;  ///< `table`, `csv`, `jsonl` or `parquet`.
  bool escape_formulas = false;
  /// For rows so wide that only this many fit in memory. One thread then writes them as they come.
  std::optional<int64_t> most_rows_in_memory;
};

/// The format that a file's extension stands for; kUsage if none does.
Result<std::string> FormatOfFile(const std::string& path);

/// Runs `query`, writes its rows to stdout and counts them.
Result<int64_t> PrintResult(sql::Engine& engine, const std::string& query,
                            const ResultFormat& format);

/// kUsage unless `SaveResult` can put a file there. For a check before long work.
Result<void> CheckResultPath(const std::string& path);

/// Like `PrintResult`, but to a file, which appears whole or not at all.
Result<int64_t> SaveResult(sql::Engine& engine, const std::string& query,
                           const ResultFormat& format, const std::string& path);

}  // namespace podium::cli
