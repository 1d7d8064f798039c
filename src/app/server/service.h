#pragma once

#include <memory>
#include <string>

#include "app/server/options.h"
#include "base/result.h"

namespace podium::server {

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
