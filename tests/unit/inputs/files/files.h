#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "inputs/files/reader.h"

// Makes files in memory, and reads them through the layer's public interface.
namespace podium::files {

using Texts = std::vector<std::string>;

struct KeptRecord {
  std::string data;
  int64_t position = 0;
  std::string lost_bytes;
  std::string problem;
  std::string written;
  bool open = false;
  bool cut_short = false;

  bool operator==(const KeptRecord&) const = default;
};

struct Contents {
  std::vector<KeptRecord> records;
  std::string dialect;

  /// Each record's data, after `!` if it has a problem.
  [[nodiscard]] Texts Data() const;
  [[nodiscard]] std::vector<int64_t> Positions() const;
};

struct Reading {
  ReadOptions options;
  std::string name;
  size_t buffer_bytes = OpenContext().buffer_bytes;
};

Result<Contents> ReadPath(const std::string& path, const ReadOptions& options,
                          const OpenContext& context);
Result<Contents> TryRead(std::string_view bytes, const Reading& reading = {});
Contents Read(std::string_view bytes, const ReadOptions& options = {});

/// The message and hint of a file that must be refused as bad input.
std::string Refusal(std::string_view bytes, const ReadOptions& options = {});

std::string Repeat(std::string_view text, size_t times);
std::string Gzip(std::string_view bytes);
std::string Zstd(std::string_view bytes);
std::string Encode(std::string_view utf8, const char* encoding);

using Parts = std::vector<std::pair<std::string, std::string>>;
std::string Zip(const Parts& parts);

/// A workbook with a hidden sheet, then `Data`, which holds `rows`, then `Other`.
/// Its styles are 1 date, 2 date and time, 3 time, 4 duration, 5 `00000`, 6 `0.0 "days"`.
Parts WorkbookParts(std::string_view rows, std::string_view strings = "",
                    std::string_view properties = "");

}  // namespace podium::files
