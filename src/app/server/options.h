#pragma once

#include <functional>
#include <optional>
#include <string>

#include "app/console/limits.h"
#include "base/result.h"
#include "base/time.h"
#include "operations/run/session.h"

namespace podium::server {

/// Whether it feeds itself made-up traffic, and whether the project was made just for that.
enum class Demo { kNone, kInProject, kInScratch };

struct Options {
  operations::Where where;
  std::string host;
  int port = 0;
  bool is_open = false;  ///< It needs no token.
  Micros interval = kMinute;
  std::optional<Micros> now;  ///< Freezes the clock.
  bool read_only = false;
  std::string version;
  console::Limits sql_limits;
  Demo demo = Demo::kNone;
};

/// Where a server tells a person what is going on. Called from one thread at a time.
struct Console {
  std::function<void(const std::string&)> say;
  std::function<void(const std::string&)> warn;
  std::function<void(const Error&)> complain;
};

}  // namespace podium::server
