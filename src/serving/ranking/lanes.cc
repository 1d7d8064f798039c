#include "serving/ranking/lanes.h"

#include <algorithm>

namespace podium::serving {
namespace {

constexpr size_t kMostWaiting = 256;

}  // namespace

void Lanes::Post(const std::string& name, Job job) {
  static const size_t most_threads = std::max(1U, std::thread::hardware_concurrency() / 2);
  std::unique_lock lock(mutex_);
  if (is_stopping_ || lanes_[name].waiting.size() >= kMostWaiting) {
    lock.unlock();
    return job(true);
  }
  Lane& lane = lanes_[name];
  lane.waiting.push_back(std::move(job));
  if (lane.waiting.size() > lane.idle_threads && lane.threads.size() < most_threads) {
    lane.threads.emplace_back([this, &lane] { Work(lane); });
  }
  lane.has_work.notify_one();
}

void Lanes::Work(Lane& lane) {
  while (true) {
    std::unique_lock lock(mutex_);
    ++lane.idle_threads;
    lane.has_work.wait(lock, [&] { return is_stopping_ || !lane.waiting.empty(); });
    --lane.idle_threads;
    if (lane.waiting.empty()) return;
    Job job = std::move(lane.waiting.front());
    lane.waiting.pop_front();
    lock.unlock();
    job(is_stopping_);
  }
}

void Lanes::Stop() {
  {
    const std::scoped_lock lock(mutex_);
    if (is_stopping_.exchange(true)) return;
  }
  for (auto& [name, lane] : lanes_) {
    lane.has_work.notify_all();
    for (std::thread& thread : lane.threads) thread.join();
  }
}

}  // namespace podium::serving
