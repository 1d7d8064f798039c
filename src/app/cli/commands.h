#pragma once

// Each command takes its parsed arguments, and gives its exit code or an error to print.

#include <optional>
#include <string>
#include <vector>

#include "app/init/starter.h"
#include "base/result.h"
#include "operations/run/run.h"

namespace podium::cli {

struct Common {
  operations::Where where;
  bool json = false;
  std::optional<Micros> now;
};

struct InitArguments {
  std::string folder = ".";
  std::string template_name = "shop";
  std::string from;
  std::string encoding;
  init::SampleSize size;
};

struct SqlArguments {
  std::string query;
  std::string format;  ///< Empty follows the extension of `out`, or else is `table`.
  std::string out;
  bool escape_formulas = false;
  bool stats = false;
  std::string as_of;
  std::string max_scan;  ///< Empty leaves the project's.
};

struct TrainingSetArguments {
  std::string labels;  ///< A file, or else a table.
  std::string time_column;
  std::vector<std::string> groups;
  std::vector<std::string> entities;  ///< Each is GROUP=COLUMN.
  std::string out;
  bool known_at = false;
  bool allow_unversioned = false;
};

Result<int> Init(const Common& common, const InitArguments& arguments);
Result<int> Run(const Common& common, operations::RunOptions options);
Result<int> Sql(const Common& common, SqlArguments arguments);
Result<int> TrainingSet(const Common& common, const TrainingSetArguments& arguments,
                        const std::string& engine);
Result<int> Tables(const Common& common, bool all);
Result<int> Describe(const Common& common, const std::string& table);
Result<int> History(const Common& common, const std::string& table);
Result<int> Lineage(const Common& common, const std::string& table, const std::string& format);
Result<int> Trace(const Common& common, const std::string& table,
                  const std::vector<std::string>& key);
Result<int> Verify(const Common& common);

/// Parses the command line, runs the command and gives the exit code.
int Main(int argc, char** argv);

}  // namespace podium::cli
