#pragma once

#include <optional>
#include <string>
#include <vector>

#include "inputs/values/dialect.h"

namespace podium::files {

/// A source's overrides. Whatever is empty is detected from the file.
struct ReadOptions {
  std::string format;  ///< `jsonl`, `json`, `csv`, `tsv`, `parquet` or `xlsx`.
  std::string encoding;
  std::string delimiter;             ///< One or more characters.
  std::optional<std::string> quote;  ///< One character; empty turns quoting off.
  std::optional<bool> header;        ///< False with no `columns` names them `column1`, `column2`…
  std::vector<std::string> columns;  ///< Names for the columns; implies no header unless set.
  std::optional<int> skip_rows;      ///< Lines above the header.
  std::vector<std::string> nulls;    ///< Cells that mean null, beside the empty one.
  std::string sheet;
  std::string records_at;  ///< The dotted path of the array of records in a JSON document.
  values::DateOrder date_order = values::DateOrder::kUnknown;
  values::DecimalMark decimal_mark = values::DecimalMark::kUnknown;
};

}  // namespace podium::files
