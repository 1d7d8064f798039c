#include "stages/learning/work.h"

#include <algorithm>
#include <atomic>
#include <thread>

namespace podium::learning {

Work::Work(int threads, Progress progress)
    : threads_(std::max(threads, 1)), progress_(std::move(progress)) {}

Work Work::Part(double from, double to) const {
  return {static_cast<int>(threads_), [whole = progress_, from, to](double share) {
            return whole(std::lerp(from, to, share));
          }};
}

Result<void> Work::Report(double share) const {
  if (!progress_(share)) return Fail(Code::kBusy, "training was stopped");
  return {};
}

Result<void> Work::ForEach(size_t count, const std::function<void(size_t, size_t)>& task) const {
  // Enough runs to even out the threads' loads, and few enough to report after each.
  const size_t run = std::max<size_t>(count / 128, 1);
  std::atomic<size_t> next = 0;
  const auto take_run = [&](size_t thread) {
    const size_t first = next.fetch_add(run);
    for (size_t index = first; index < std::min(first + run, count); ++index) task(index, thread);
    return first + run < count;
  };
  {
    std::vector<std::jthread> helpers;
    helpers.reserve(threads_);
    for (size_t thread = 1; thread < std::min(threads_, count); ++thread) {
      helpers.emplace_back([&, thread](const std::stop_token& stop) {
        while (!stop.stop_requested() && take_run(thread)) {
        }
      });
    }
    while (take_run(0)) {
      PODIUM_TRY(Report(std::min(static_cast<double>(next) / static_cast<double>(count), 1.0)));
    }
  }
  return Report(1);
}

}  // namespace podium::learning
