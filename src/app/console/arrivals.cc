#include "app/console/arrivals.h"

#include <utility>

namespace podium::console {

int64_t Arrivals::Source::RecordsIn(int64_t second) const {
  const Slot& slot = slots[second % slots.size()];
  return slot.second == second ? slot.records : 0;
}

void Arrivals::Note(const iceberg::TableName& table, int64_t records, Micros at) {
  const int64_t second = at / kSecond;
  const std::scoped_lock lock(mutex_);
  Source& source = sources_[table];
  source.slots[second % source.slots.size()] = {second, source.RecordsIn(second) + records};
  source.waiting_since = source.waiting_since.value_or(at);
  source.last_at = at;
}

std::optional<Micros> Arrivals::NoteIngested(const iceberg::TableName& table, Micros started_at) {
  const std::scoped_lock lock(mutex_);
  const auto found = sources_.find(table);
  if (found == sources_.end()) return {};
  Source& source = found->second;
  if (source.waiting_since.value_or(started_at) >= started_at) return {};
  const bool has_more = source.last_at >= started_at;
  return std::exchange(source.waiting_since, has_more ? std::optional(started_at) : std::nullopt);
}

std::optional<Micros> Arrivals::WaitingSince(const iceberg::TableName& table) const {
  const std::scoped_lock lock(mutex_);
  const auto found = sources_.find(table);
  return found != sources_.end() ? found->second.waiting_since : std::nullopt;
}

double Arrivals::Rate(const iceberg::TableName& table, Micros now) const {
  const std::scoped_lock lock(mutex_);
  const auto found = sources_.find(table);
  int64_t records = 0;
  for (int64_t back = 1; found != sources_.end() && back <= kSecondsInRate; ++back) {
    records += found->second.RecordsIn((now / kSecond) - back);
  }
  return static_cast<double>(records) / kSecondsInRate;
}

std::vector<int64_t> Arrivals::History(Micros now) const {
  std::vector<int64_t> history(kSecondsKept);
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, source] : sources_) {
    for (int64_t i = 0; i < kSecondsKept; ++i) {
      history[i] += source.RecordsIn((now / kSecond) - kSecondsKept + i);
    }
  }
  return history;
}

}  // namespace podium::console
