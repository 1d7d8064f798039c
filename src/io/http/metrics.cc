#include "io/http/metrics.h"

#include <algorithm>
#include <ctime>

#include "base/text.h"

namespace podium::http {

void AppendMetric(std::string& out, std::string_view name, std::string_view type,
                  std::string_view help) {
  out += Format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

void AppendSample(std::string& out, std::string_view name, const Pairs& labels, double value) {
  out += name;
  char separator = '{';
  for (const auto& [label, text] : labels) {
    const std::string quoted =
        ReplaceAll(ReplaceAll(EscapeInvalidUtf8(text), "\\", "\\\\"), "\"", "\\\"");
    out += Format("{}{}=\"{}\"", std::exchange(separator, ','), label,
                  ReplaceAll(quoted, "\n", "\\n"));
  }
  out += Format("{} {:.16g}\n", labels.empty() ? "" : "}", value);
}

void Histogram::Add(Micros duration) {
  counts_[std::ranges::lower_bound(kBounds, duration) - kBounds.begin()].fetch_add(
      1, std::memory_order_relaxed);
  sum_.fetch_add(duration, std::memory_order_relaxed);
}

void Histogram::AppendSamples(std::string& out, std::string_view name, const Pairs& labels) const {
  if (std::ranges::all_of(counts_, [](const auto& count) { return count == 0; })) return;
  Pairs bucket = labels;
  bucket.emplace_back("le", "");
  double total = 0;
  for (size_t i = 0; i < counts_.size(); ++i) {
    total += static_cast<double>(counts_[i]);
    bucket.back().second = i < kBounds.size() ? Format("{:g}", InSeconds(kBounds[i])) : "+Inf";
    AppendSample(out, Format("{}_bucket", name), bucket, total);
  }
  AppendSample(out, Format("{}_sum", name), labels, InSeconds(sum_));
  AppendSample(out, Format("{}_count", name), labels, total);
}

Micros SteadyClock() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (now.tv_sec * kSecond) + (now.tv_nsec / 1000);
}

}  // namespace podium::http
