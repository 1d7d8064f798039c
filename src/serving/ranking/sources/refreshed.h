#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>

#include "serving/ranking/sources/follower.h"

namespace podium::serving {

/// One refresh, while it runs.
struct RefreshJob {
  Micros at = 0;
  bool starts_over = false;  ///< It is the first, or the last one failed.
  /// kBusy once nobody needs the result. Long work asks between its steps.
  std::function<Result<void>()> check_wanted;
};

/// Gives a `Follower`, which is an `ItemFollower`, its background job. Requests get what the last
/// good refresh made. It must be owned by a `shared_ptr`.
template <typename Follower, typename Made>
class Refreshed : public Follower, public std::enable_shared_from_this<Refreshed<Follower, Made>> {
 public:
  using Outcome = Result<std::shared_ptr<const Made>>;

  explicit Refreshed(std::string queue) : queue_(std::move(queue)) {}

  void Refresh(const std::string& version, Micros at, WorkQueues& queues) override {
    {
      const std::scoped_lock lock(mutex_);
      wanted_version_ = version;
      wanted_at_ = at;
      if (running_since_ || made_version_ == version) return;
      running_since_ = std::chrono::steady_clock::now();
    }
    queues.Post(queue_, [self = this->shared_from_this(), &queues](bool is_refused) {
      std::unique_lock lock(self->mutex_);
      if (!is_refused) self->CatchUp(lock, queues);
      self->running_since_.reset();
      self->has_changed_.notify_all();
    });
  }

  void AwaitRefresh(std::chrono::seconds patience) override {
    std::unique_lock lock(mutex_);
    if (!running_since_) return;
    has_changed_.wait_until(lock, *running_since_ + patience, [&] { return !running_since_; });
  }

  /// Waits up to `patience` for the first refresh, and is then kBusy.
  [[nodiscard]] Outcome Latest(std::chrono::seconds patience) {
    std::unique_lock lock(mutex_);
    has_changed_.wait_for(lock, patience, [&] { return latest_ || !running_since_; });
    return latest_;
  }

 protected:
  /// Only one runs at a time.
  [[nodiscard]] virtual Outcome Update(const RefreshJob& job) = 0;

  /// Lets requests have something before `Update` returns.
  void OfferEarly(std::shared_ptr<const Made> made) {
    const std::scoped_lock lock(mutex_);
    latest_ = std::move(made);
    has_changed_.notify_all();
  }

 private:
  void CatchUp(std::unique_lock<std::mutex>& lock, const WorkQueues& queues) {
    const auto check_wanted = [&]() -> Result<void> {
      // Its job alone holds it once its ranking has been edited or removed.
      if (!queues.IsStopping() && this->weak_from_this().use_count() > 1) return {};
      return Fail(Code::kBusy, "the ranking is no longer served");
    };
    while (made_version_ != wanted_version_) {
      const std::string version = wanted_version_;
      const RefreshJob job{wanted_at_, !made_version_, check_wanted};
      lock.unlock();
      Outcome outcome = CatchExceptions([&] { return Update(job); });
      lock.lock();
      made_version_ = outcome ? std::optional(version) : std::nullopt;
      if (outcome || !latest_) latest_.swap(outcome);
      has_changed_.notify_all();
      // What it replaces may be large, and requests must not wait while that is freed.
      lock.unlock();
      outcome = nullptr;
      lock.lock();
      if (!made_version_ && version == wanted_version_) break;
    }
  }

  std::string queue_;
  std::mutex mutex_;
  std::condition_variable has_changed_;
  std::string wanted_version_;
  Micros wanted_at_ = 0;
  std::optional<std::string> made_version_;  ///< Nothing after a failure.
  std::optional<std::chrono::steady_clock::time_point> running_since_;
  Outcome latest_ = Fail(Code::kBusy, "the ranking's candidates are still being chosen");
};

}  // namespace podium::serving
