#pragma once

#include <string>
#include <vector>

#include "app/cli/commands.h"

namespace podium::cli {

struct UpkeepArguments {
  std::string table;
  std::string retain = "7d";
  std::vector<std::string> users;
  std::string users_file;  ///< `-` is standard input.
  std::vector<std::string> clear;
  std::string unclear;  ///< `keep`, `erase` or empty.
  bool mentions = false;
  bool yes = false;
  bool all = false;
  std::string wait = "10m";
};

Result<int> Optimize(const Common& common, const UpkeepArguments& arguments);
Result<int> Vacuum(const Common& common, const UpkeepArguments& arguments);
Result<int> Health(const Common& common, const UpkeepArguments& arguments);
Result<int> Forget(const Common& common, const UpkeepArguments& arguments);

/// An option's value, such as `90s`, `7d` or `0`.
Result<Micros> DurationOption(std::string_view option, const std::string& text);

}  // namespace podium::cli
