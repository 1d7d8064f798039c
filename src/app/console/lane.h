#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "app/console/question.h"
#include "io/http/routes.h"

namespace podium::console {

/// A queue of questions, put to readers one at a time and at a low priority. Thread-safe.
class Lane {
 public:
  explicit Lane(size_t most_waiting);

  /// Returns at once. A full lane replies 503.
  void Ask(Question question, http::Reply reply);

  /// Kills the reader at work, and from now on replies 503.
  void Stop();

 private:
  struct Waiting {
    Question question;
    http::Reply reply;
  };

  void Work(const std::stop_token& stop);

  size_t most_waiting_;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<Waiting> waiting_;
  std::jthread thread_;
};

}  // namespace podium::console
