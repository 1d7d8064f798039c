#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "serving/sync/writer.h"

namespace podium::serving {

/// The one thread that uses a `Writer`. It takes turns between arrivals and calls, so that neither
/// waits long for the other, and none waits for a lock that a low-priority thread holds.
/// Thread-safe.
class WriterThread {
 public:
  /// Arrivals beyond this many waiting bytes are left to the lake.
  static constexpr size_t kMostWaitingBytes = 64 << 20;

  /// `store` outlives it.
  WriterThread(Store& store, Clock clock) : clock_(clock), writer_(store, counts_) {}

  [[nodiscard]] const WriterCounts& counts() const { return counts_; }

  /// Never waits. Arrivals are held back until `Open`.
  void Accept(const lake::TableName& source, std::vector<Arrival> arrivals);
  void Open();

  /// Runs `use` on the thread, and gives its result.
  template <typename Use>
  auto Call(Use use) {
    std::packaged_task task([&] { return use(writer_); });
    auto result = task.get_future();
    Post(std::move(task));
    return result.get();
  }

 private:
  struct Delivery {
    lake::TableName source;
    std::vector<Arrival> arrivals;
    Micros accepted_at;
    size_t bytes;
  };

  void Post(std::move_only_function<void()> call);
  void Loop(const std::stop_token& stop);
  std::optional<Delivery> TakeDelivery();

  Clock clock_;
  WriterCounts counts_;
  Writer writer_;
  std::mutex mutex_;
  std::condition_variable_any woken_;
  std::deque<Delivery> deliveries_;
  size_t waiting_bytes_ = 0;
  std::deque<std::move_only_function<void()>> calls_;
  bool is_open_ = false;
  std::jthread thread_{std::bind_front(&WriterThread::Loop, this)};
};

}  // namespace podium::serving
