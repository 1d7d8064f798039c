#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/result.h"

namespace podium::serving {

/// The result of `work`. An exception, as for a lack of memory, must not end a server.
template <typename Work>
auto CatchExceptions(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception& problem) {
    return Fail(Code::kIo, problem.what());
  }
}

/// Runs slow work in named queues. Each has its own threads, so work waits only for work of its own
/// queue, and none takes more than half the cores. Thread-safe.
class WorkQueues {
 public:
  /// Called once, and must not throw. It is told if it was refused, and must then return at once.
  using Job = std::move_only_function<void(bool is_refused)>;

  ~WorkQueues() { Stop(); }

  /// Never waits. A queue that is full refuses the job.
  void Post(const std::string& name, Job job);

  /// Waits for the jobs that are running, and refuses all others from now on.
  void Stop();

  /// For a long job, which should then give up.
  [[nodiscard]] bool IsStopping() const { return is_stopping_; }

 private:
  struct Queue {
    std::deque<Job> waiting;
    std::condition_variable has_work;
    std::vector<std::thread> threads;
    size_t idle_threads = 0;
  };

  void Work(Queue& queue);

  std::mutex mutex_;
  std::map<std::string, Queue> queues_;
  std::atomic<bool> is_stopping_ = false;
};

}  // namespace podium::serving
