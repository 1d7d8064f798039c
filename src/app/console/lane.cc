#include "app/console/lane.h"

#include <utility>

#include "app/console/reader_process.h"
#include "base/priority.h"

namespace podium::console {
namespace {

http::Response Busy() {
  return http::Response::Error(503, "busy", "the console has too much to do; try again shortly");
}

}  // namespace

Lane::Lane(size_t most_waiting)
    : most_waiting_(most_waiting), thread_([this](const std::stop_token& stop) { Work(stop); }) {}

void Lane::Ask(Question question, http::Reply reply) {
  std::unique_lock lock(mutex_);
  if (waiting_.size() >= most_waiting_) {
    lock.unlock();
    reply(Busy());
    return;
  }
  waiting_.emplace_back(std::move(question), std::move(reply));
  lock.unlock();
  has_work_.notify_one();
}

void Lane::Stop() {
  std::unique_lock lock(mutex_);
  most_waiting_ = 0;
  std::deque<Waiting> unanswered = std::exchange(waiting_, {});
  lock.unlock();
  for (Waiting& each : unanswered) each.reply(Busy());
  thread_ = {};
}

void Lane::Work(const std::stop_token& stop) {
  LowerThreadPriority();

  std::unique_lock lock(mutex_);
  while (has_work_.wait(lock, stop, [&] { return !waiting_.empty(); })) {
    Waiting next = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    http::Response answer = AskReader(next.question, stop);
    answer.headers.emplace_back("Cache-Control", "no-store");
    next.reply(std::move(answer));
    lock.lock();
  }
}

}  // namespace podium::console
