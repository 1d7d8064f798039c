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
  ~Service();

  [[nodiscard]] std::string Url() const;

  /// It holds the token, if there is one.
  [[nodiscard]] std::string ConsoleLink() const;

 private:
  struct State;
  explicit Service(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace podium::server
