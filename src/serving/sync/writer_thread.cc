#include "serving/sync/writer_thread.h"

namespace podium::serving {
namespace {

/// How late a login may be applied whose time was still to come when it arrived.
constexpr std::chrono::milliseconds kTick(50);

}  // namespace

void WriterThread::Accept(const lake::TableName& source, std::vector<Arrival> arrivals) {
  size_t bytes = 0;
  for (const Arrival& arrival : arrivals)
    bytes += sizeof arrival + arrival.stream.size() + arrival.data.size();
  const std::scoped_lock lock(mutex_);
  if (waiting_bytes_ + bytes > kMostWaitingBytes) {
    counts_.events_deferred += std::ssize(arrivals);
    return;
  }
  waiting_bytes_ += bytes;
  deliveries_.push_back({source, std::move(arrivals), http::SteadyClock(), bytes});
  woken_.notify_one();
}

void WriterThread::Open() {
  const std::scoped_lock lock(mutex_);
  is_open_ = true;
  woken_.notify_one();
}

void WriterThread::Post(std::move_only_function<void()> call) {
  const std::scoped_lock lock(mutex_);
  calls_.push_back(std::move(call));
  woken_.notify_one();
}

/// Joins small ones, since a statement costs as much to start as to take dozens of events.
std::optional<WriterThread::Delivery> WriterThread::TakeDelivery() {
  std::optional<Delivery> joined;
  for (; is_open_ && !deliveries_.empty(); deliveries_.pop_front()) {
    Delivery& next = deliveries_.front();
    if (joined && (next.source != joined->source ||
                   joined->arrivals.size() + next.arrivals.size() > sql::kBatchRows)) {
      break;
    }
    waiting_bytes_ -= next.bytes;
    if (joined) {
      std::ranges::move(next.arrivals, std::back_inserter(joined->arrivals));
    } else {
      joined = std::move(next);
    }
  }
  return joined;
}

void WriterThread::Loop(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    woken_.wait_for(lock, stop, kTick,
                    [&] { return !calls_.empty() || (is_open_ && !deliveries_.empty()); });
    const std::optional<Delivery> delivery = TakeDelivery();
    auto calls = std::exchange(calls_, {});
    lock.unlock();

    if (delivery) {
      writer_.Take(delivery->source, delivery->arrivals, clock_.Now());
      counts_.delay.Add(http::SteadyClock() - delivery->accepted_at);
    }
    writer_.Tick(clock_.Now());
    for (auto& call : calls) call();
  }
}

}  // namespace podium::serving
