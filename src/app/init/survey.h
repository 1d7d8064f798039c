#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "app/init/value_profile.h"
#include "base/result.h"
#include "inputs/files/reader.h"

namespace podium::init {

inline constexpr int64_t kMaxSurveyedRecords = 1'000'000;

/// An object with more fields than this, or deeper than this, stays one `json` column.
inline constexpr size_t kMaxNestedFields = 64;
inline constexpr int kMaxNesting = 8;

inline constexpr size_t kMaxColumns = 500;

struct SurveyedColumn {
  std::string name;  ///< In snake case, and unique.
  std::string path;
  ValueProfile::Verdict verdict;
  bool always_present = false;
  bool unique = false;  ///< An id that repeats only in exact duplicates.
};

/// What the start of a file holds.
struct Survey {
  std::vector<SurveyedColumn> columns;  ///< In order of first appearance.
  int64_t records = 0;
  int64_t broken_records = 0;
  int64_t undecodable_records = 0;  ///< Among the broken ones.
  std::string encoding;             ///< The setting that it was read with.
  bool tabular = false;
  bool headerless = false;  ///< It was read with `header: false`.
  bool read_all = false;
  bool has_more_columns = false;
};

Result<Survey> SurveyRecords(files::Reader& reader, int64_t max_records = kMaxSurveyedRecords);

/// `encoding` may be empty. It fails if the file has no record to take columns from.
Result<Survey> SurveyFile(const std::string& file, const std::string& encoding,
                          const files::OpenContext& context);

}  // namespace podium::init
