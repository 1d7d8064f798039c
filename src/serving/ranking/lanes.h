#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace podium::serving {

/// Runs slow work in named lanes. Each has its own queue and threads, so work waits only for work
/// of its own lane, and none takes more than half the cores. Thread-safe.
class Lanes {
 public:
  /// Called once, and must not throw. It is told if it was refused, and must then return at once.
  using Job = std::move_only_function<void(bool is_refused)>;

  Lanes() = default;
  Lanes(const Lanes&) = delete;
  Lanes& operator=(const Lanes&) = delete;
  ~Lanes() { Stop(); }

  /// Never waits. A lane that is full refuses the job.
  void Post(const std::string& name, Job job);

  /// Waits for the jobs that are running, and refuses all others from now on.
  void Stop();

  /// For a long job, which should then give up.
  [[nodiscard]] bool IsStopping() const { return is_stopping_; }

 private:
  struct Lane {
    std::deque<Job> waiting;
    std::condition_variable has_work;
    std::vector<std::thread> threads;
    size_t idle_threads = 0;
  };

  void Work(Lane& lane);

  std::mutex mutex_;
  std::map<std::string, Lane> lanes_;
  std::atomic<bool> is_stopping_ = false;
};

}  // namespace podium::serving
