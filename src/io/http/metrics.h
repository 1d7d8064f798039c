#pragma once

// Prometheus's text format.

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/time.h"
#include "io/http/message.h"

namespace podium::http {

/// Starts a metric, whose samples follow. `type` is `counter`, `gauge` or `histogram`.
void AppendMetric(std::string& out, std::string_view name, std::string_view type,
                  std::string_view help);

void AppendSample(std::string& out, std::string_view name, const Pairs& labels, double value);

/// Counts durations, from 100 µs to a minute. Thread-safe.
class Histogram {
 public:
  void Add(Micros duration);

  /// In seconds. Appends nothing while it is empty.
  void AppendSamples(std::string& out, std::string_view name, const Pairs& labels) const;

 private:
  static constexpr auto kBounds = std::to_array<Micros>(
      {100, 250, 500, 1000, 2000, 5000, 10'000, 20'000, 50'000, 100'000, 250'000, 500'000, kSecond,
       2 * kSecond, 5 * kSecond, 10 * kSecond, kMinute});

  std::array<std::atomic<int64_t>, kBounds.size() + 1> counts_{};
  std::atomic<Micros> sum_ = 0;
};

/// From a clock that never goes back.
Micros SteadyClock();

constexpr double InSeconds(Micros span) { return static_cast<double>(span) / kSecond; }

}  // namespace podium::http
