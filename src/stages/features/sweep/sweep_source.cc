#include "stages/features/sweep/sweep_source.h"

#include <algorithm>

#include "base/text.h"
#include "stages/features/sweep/sweep.h"

namespace podium::features {
namespace {

using sql::Kind;

enum OutputColumn { kName, kAt, kRow, kIsActive, kSummary, kFirstMeasure };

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

/// A place in a shard, at which any thread can carry on.
struct SweepSource::Walker {
  Sweep sweep;
  std::span<const Entity> waiting;
  const Entity* entity = nullptr;
  size_t step = 0;
  size_t end_step = 0;
};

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

SweepSource::~SweepSource() = default;

size_t SweepSource::Fill(std::span<sql::VectorWriter> out) {
  std::unique_ptr<Walker> walker = TakeWalker();
  size_t rows = 0;
  while (rows < sql::kBatchRows) {
    if (walker->step == walker->end_step && !NextEntity(*walker)) return rows;
    if (WriteNext(*walker, out, rows)) ++rows;
  }
  // This thread will call again, so no paused walker is left behind.
  const std::scoped_lock lock(mutex_);
  paused_.push_back(std::move(walker));
  return rows;
}

std::unique_ptr<SweepSource::Walker> SweepSource::TakeWalker() {
  const std::scoped_lock lock(mutex_);
  if (paused_.empty()) return std::make_unique<Walker>(Sweep(store_.program()));
  std::unique_ptr<Walker> walker = std::move(paused_.back());
  paused_.pop_back();
  return walker;
}

bool SweepSource::NextEntity(Walker& walker) {
  while (walker.step == walker.end_step) {
    while (walker.waiting.empty()) {
      const size_t shard = next_shard_++;
      if (shard >= store_.end_shard()) return false;
      walker.waiting = store_.Entities(shard);
    }
    walker.entity = &walker.waiting.front();
    walker.waiting = walker.waiting.subspan(1);
    std::tie(walker.step, walker.end_step) = StepsOf(schedule_, *walker.entity);
  }
  walker.sweep.Start(walker.entity->events);
  return true;
}

bool SweepSource::WriteNext(Walker& walker, std::span<sql::VectorWriter> out, size_t row) {
  const Entity& entity = *walker.entity;
  const size_t step = walker.step++;
  const Event* request =
      schedule_.kind == Schedule::Kind::kOwnTimes ? entity.requests[step] : nullptr;
  const Micros at = request != nullptr ? request->time : schedule_.times[step];
  walker.sweep.AdvanceTo(at);
  const std::string summary = schedule_.summarizes ? summarizer_.Summarize(entity.events, at) : "";
  if (entity.requests.empty() && !walker.sweep.IsActive() && summary.empty()) return false;
  out[kSummary].SetText(row, summary);

  if (entity.name == Event::kNoEntity) {
    out[kName].SetNull(row);
  } else {
    out[kName].SetText(row, entity.name);
  }
  out[kAt].SetInteger(row, at);
  out[kRow].SetInteger(row, request != nullptr ? request->input(0).number() : 0);
  out[kIsActive].SetInteger(row, walker.sweep.IsActive() ? 1 : 0);
  if (const Measure* overflowed = walker.sweep.Write(out.subspan(kFirstMeasure), row)) {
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
