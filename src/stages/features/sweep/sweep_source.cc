#include "stages/features/sweep/sweep_source.h"

#include <algorithm>

#include "base/text.h"

namespace podium::features {
namespace {

using sql::Kind;

enum OutputColumn { kName, kAt, kRow, kIsActive, kSummary, kFirstMeasure };

/// A statement holds several copies of a batch, which DuckDB does not count.
constexpr size_t kMostSummaryBytesPerBatch = 1 << 20;

/// The indexes of the schedule's times, or of the entity's requests, that give rows.
std::pair<size_t, size_t> StepsOf(const Schedule& schedule, const Entity& entity) {
  const std::vector<Micros>& times = schedule.times;
  const auto after = [&](Micros time) -> std::pair<size_t, size_t> {
    return {std::ranges::upper_bound(times, time) - times.begin(), times.size()};
  };
  if (schedule.kind == Schedule::Kind::kOwnTimes) return {0, entity.requests.size()};
  if (entity.requests.empty()) {
    return after(schedule.kind == Schedule::Kind::kEveryone ? entity.events.front()->time : kNever);
  }
  return after(schedule.kind == Schedule::Kind::kSince ? entity.requests.front()->time : kAlways);
}

}  // namespace

SweepSource::SweepSource(EventStore& store, Schedule schedule)
    : store_(store),
      schedule_(std::move(schedule)),
      summarizer_(store.program()),
      columns_{{"_entity", {}},
               {"_at", {Kind::kBigInt}},
               {"_row", {Kind::kBigInt}},
               {"_is_active", {Kind::kBoolean}},
               {"_summary", {Kind::kBlob}}},
      next_shard_(store.first_shard()) {
  for (const Measure& measure : store.program().measures) {
    columns_.push_back({Format("_measure{}", columns_.size() - kFirstMeasure), measure.type});
  }
}

size_t SweepSource::Fill(std::span<sql::VectorWriter> out) {
  std::unique_ptr<Position> position = TakePosition();
  size_t rows = 0;
  position->batch_bytes = 0;
  while (rows < sql::kBatchRows && position->batch_bytes < kMostSummaryBytesPerBatch) {
    if (position->step == position->end_step && !NextEntity(*position)) return rows;
    if (WriteNext(*position, out, rows)) ++rows;
  }
  // This thread will call again, so no paused position is left behind.
  const std::scoped_lock lock(mutex_);
  paused_.push_back(std::move(position));
  return rows;
}

std::unique_ptr<SweepSource::Position> SweepSource::TakePosition() {
  const std::scoped_lock lock(mutex_);
  if (paused_.empty()) return std::make_unique<Position>(Sweep(store_.program()));
  std::unique_ptr<Position> position = std::move(paused_.back());
  paused_.pop_back();
  return position;
}

bool SweepSource::NextEntity(Position& position) {
  while (position.step == position.end_step) {
    while (position.waiting.empty()) {
      const size_t shard = next_shard_++;
      if (shard >= store_.end_shard()) return false;
      position.waiting = store_.Entities(shard);
    }
    position.entity = &position.waiting.front();
    position.waiting = position.waiting.subspan(1);
    std::tie(position.step, position.end_step) = StepsOf(schedule_, *position.entity);
  }
  position.sweep.Start(position.entity->events);
  return true;
}

bool SweepSource::WriteNext(Position& position, std::span<sql::VectorWriter> out, size_t row) {
  const Entity& entity = *position.entity;
  const size_t step = position.step++;
  const Event* request =
      schedule_.kind == Schedule::Kind::kOwnTimes ? entity.requests[step] : nullptr;
  const Micros at = request != nullptr ? request->time : schedule_.times[step];
  position.sweep.AdvanceTo(at);
  const std::string summary = schedule_.summarizes ? summarizer_.Summarize(entity.events, at) : "";
  if (entity.requests.empty() && !position.sweep.IsActive() && summary.empty()) return false;
  out[kSummary].SetText(row, summary);
  position.batch_bytes += summary.size();

  if (entity.name == Event::kNoEntity) {
    out[kName].SetNull(row);
  } else {
    out[kName].SetText(row, entity.name);
  }
  out[kAt].SetInteger(row, at);
  out[kRow].SetInteger(row, request != nullptr ? request->input(0).number() : 0);
  out[kIsActive].SetInteger(row, position.sweep.IsActive() ? 1 : 0);
  if (const Measure* overflowed = position.sweep.Write(out.subspan(kFirstMeasure), row)) {
    const std::scoped_lock lock(mutex_);
    status_ =
        Fail(Code::kBadInput,
             Format("the sum `{}` is too large for its type, for `{}`", overflowed->name,
                    Abbreviate(entity.name, 80)),
             "sum it as a double, as in `sum: amount::DOUBLE`, or refuse such rows with `expect`");
  }
  return true;
}

}  // namespace podium::features
