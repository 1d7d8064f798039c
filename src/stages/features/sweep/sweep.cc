#include "stages/features/sweep/sweep.h"

#include <algorithm>

namespace podium::features {

void SortEvents(const Program& program, std::span<const Event*> events) {
  const auto tie = [&](const Event* event) {
    return event->input(*program.tie).Read(program.inputs[*program.tie]);
  };
  std::ranges::sort(events, [&](const Event* left, const Event* right) {
    if (left->time != right->time) return left->time < right->time;
    return program.tie && tie(left) < tie(right);
  });
}

Sweep::Sweep(const Program& program) : program_(program) {
  tracks_.reserve(program.measures.size());
  for (const Measure& measure : program.measures) tracks_.push_back({{program, measure}});
}

void Sweep::Start(Events events) {
  events_ = events;
  for (Track& track : tracks_) {
    track.accumulator.Reset(events);
    track.tail = 0;
  }
  activity_tail_ = 0;
  active_events_ = 0;
  is_counted_.assign(events.size(), false);
  starting_.clear();
  stopping_.clear();
  for (auto index = static_cast<uint32_t>(events.size()); index-- > 0;) {
    starting_.push_back(index);
    if (events[index]->until != kNever) stopping_.push_back(index);
  }
  const auto put_next_last = [&](std::vector<uint32_t>& indexes, Micros Event::* when) {
    const auto time_of = [&](uint32_t index) { return events[index]->*when; };
    if (std::ranges::is_sorted(indexes, std::greater(), time_of)) return;
    std::ranges::sort(indexes, std::greater(), time_of);
  };
  put_next_last(starting_, &Event::from);
  put_next_last(stopping_, &Event::until);
}

void Sweep::AdvanceTo(Micros at) {
  at_ = at;
  MoveWindows();
  for (; !stopping_.empty() && events_[stopping_.back()]->until < at; stopping_.pop_back()) {
    if (is_counted_[stopping_.back()]) SetCounted(stopping_.back(), false);
  }
  for (; !starting_.empty() && events_[starting_.back()]->from < at; starting_.pop_back()) {
    if (events_[starting_.back()]->until >= at) SetCounted(starting_.back(), true);
  }
}

void Sweep::MoveWindows() {
  const auto move = [&](const std::optional<Window>& window, size_t& tail, const auto& drop) {
    if (!window) return;
    const Micros start = window->Start(at_);
    for (; tail < events_.size() && events_[tail]->time < start; ++tail) {
      if (is_counted_[tail]) drop(tail);
    }
  };
  for (size_t i = 0; i < tracks_.size(); ++i) {
    Track& track = tracks_[i];
    move(program_.measures[i].window, track.tail,
         [&](size_t index) { track.accumulator.Change(index, -1); });
  }
  move(program_.activity, activity_tail_, [&](size_t) { --active_events_; });
}

void Sweep::SetCounted(uint32_t index, bool is_counted) {
  is_counted_[index] = is_counted;
  const int sign = is_counted ? 1 : -1;
  if (index >= activity_tail_) active_events_ += sign;
  for (Track& track : tracks_) {
    if (index >= track.tail) track.accumulator.Change(index, sign);
  }
}

const Measure* Sweep::Write(std::span<sql::VectorWriter> columns, size_t row) const {
  const Measure* overflowed = nullptr;
  for (size_t i = 0; i < tracks_.size(); ++i) {
    if (!tracks_[i].accumulator.Write(at_, columns[i], row)) overflowed = &program_.measures[i];
  }
  return overflowed;
}

}  // namespace podium::features
