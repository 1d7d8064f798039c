#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "app/console/limits.h"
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

/// A running `podium serve`. Destroying it answers the requests that have begun, lets a cycle end,
/// and moves the log into bronze.
class Service {
 public:
  /// Returns once requests are being answered, which is before the first cycle.
  static Result<std::unique_ptr<Service>> Start(const Options& options, const Console& console);
  virtual ~Service() = default;

  [[nodiscard]] virtual std::string Url() const = 0;

  /// It holds the token, if there is one.
  [[nodiscard]] virtual std::string ConsoleLink() const = 0;
};

}  // namespace podium::server
