#pragma once

#include <string>

#include "app/cli/commands.h"

namespace podium::cli {

struct ServeArguments {
  std::string host = "127.0.0.1";
  int port = 8080;
  std::string interval;  ///< Empty for the default, which is shorter in a demo.
  bool read_only = false;
  bool is_open = false;
  bool demo = false;
  std::string sql_time = "30s";
  std::string sql_memory = "1GB";
  int64_t sql_rows = 100'000;
};

/// Serves until SIGTERM or SIGINT.
Result<int> Serve(const Common& common, const ServeArguments& arguments,
                  const std::string& version);

Result<int> PrintToken(const Common& common);

}  // namespace podium::cli
