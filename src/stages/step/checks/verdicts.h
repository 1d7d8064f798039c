#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tables/lake/table_writer.h"

namespace podium::step {

/// What one check found in all of a table's rows.
struct Verdict {
  int64_t failing_rows = 0;  ///< Without those that `--accept` excuses.
  /// Hashes of the paths of data files in which failing rows were last found.
  std::vector<std::string> sampled_files;
};

/// By a name without spaces for the check and the types that it reads.
using Verdicts = std::map<std::string, Verdict>;

/// Those that were recorded for exactly the table's rows: none once `forget`, a rollback or another
/// engine has changed them.
Verdicts VerdictsOf(const lake::Table& table);

/// Replaces them, for the staged rows.
void RecordVerdicts(lake::TableWriter& table, const Verdicts& verdicts);

}  // namespace podium::step
