#pragma once

// The commands that go back in a table's history.

#include <string>

#include "app/cli/commands.h"

namespace podium::cli {

struct ChangesArguments {
  std::string table;
  std::string from;  ///< A snapshot or a time, as `to` is. Either may be empty.
  std::string to;
};

/// Writes the rows as `output` says, whose query is ignored.
Result<int> Changes(const Common& common, const ChangesArguments& arguments,
                    const SqlArguments& output);

Result<int> Rollback(const Common& common, const std::string& table, const std::string& snapshot);

}  // namespace podium::cli
