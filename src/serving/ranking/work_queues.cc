#include "serving/ranking/work_queues.h"

#include <algorithm>

namespace podium::serving {
namespace {

constexpr size_t kMostWaiting = 256;

}  // namespace

void WorkQueues::Post(const std::string& name, Job job) {
  static const size_t most_threads = std::max(1U, std::thread::hardware_concurrency() / 2);
  std::unique_lock lock(mutex_);
  if (is_stopping_ || queues_[name].waiting.size() >= kMostWaiting) {
    lock.unlock();
    return job(true);
  }
  Queue& queue = queues_[name];
  queue.waiting.push_back(std::move(job));
  if (queue.waiting.size() > queue.idle_threads && queue.threads.size() < most_threads) {
    queue.threads.emplace_back([this, &queue] { Work(queue); });
  }
  queue.has_work.notify_one();
}

void WorkQueues::Work(Queue& queue) {
  while (true) {
    std::unique_lock lock(mutex_);
    ++queue.idle_threads;
    queue.has_work.wait(lock, [&] { return is_stopping_ || !queue.waiting.empty(); });
    --queue.idle_threads;
    if (queue.waiting.empty()) return;
    Job job = std::move(queue.waiting.front());
    queue.waiting.pop_front();
    lock.unlock();
    job(is_stopping_);
  }
}

void WorkQueues::Stop() {
  {
    const std::scoped_lock lock(mutex_);
    if (is_stopping_.exchange(true)) return;
  }
  for (auto& [name, queue] : queues_) {
    queue.has_work.notify_all();
    for (std::thread& thread : queue.threads) thread.join();
  }
}

}  // namespace podium::serving
