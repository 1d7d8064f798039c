#include "stages/features/sweep/accumulator.h"

#include <algorithm>
#include <bit>

namespace podium::features {

void Accumulator::Reset(Events events) {
  events_ = events;
  whole_ = {};
  by_key_.clear();
  members_.clear();
  member_count_ = 0;
}

void Accumulator::Change(size_t index, int sign) {
  const Event& event = *events_[index];
  if (!operation_.Takes(event)) return;
  if (operation_.measure->aggregate == Aggregate::kLast) {
    member_count_ += sign;
    if (index / 64 >= members_.size()) members_.resize((index / 64) + 1);
    members_[index / 64] ^= uint64_t{1} << (index % 64);
    while (!members_.empty() && members_.back() == 0) members_.pop_back();
    return;
  }
  const Scalar argument = operation_.ArgumentOf(event);
  if (operation_.key == nullptr) return whole_.Change(operation_, argument, sign);
  operation_.ForEachKey(event, [&](const Scalar& key) {
    const auto entry = by_key_.try_emplace(key).first;
    entry->second.Change(operation_, argument, sign);
    if (entry->second.empty()) by_key_.erase(entry);
  });
}

bool Accumulator::Write(Micros at, sql::VectorWriter& out, size_t row) const {
  bool fits = true;
  const auto write = [&](const AggregateState& state, sql::VectorWriter& values, size_t place) {
    const std::optional<Scalar> value = state.Read(operation_, at, fits);
    value ? value->WriteTo(values, place) : values.SetNull(place);
  };
  if (operation_.measure->aggregate == Aggregate::kLast) {
    WriteLast(out, row);
  } else if (operation_.key == nullptr) {
    write(whole_, out, row);
  } else {
    size_t item = out.AddItems(row, by_key_.size());
    for (const auto& [key, state] : by_key_) {
      key.WriteTo(out.child(0), item);
      write(state, out.child(1), item++);
    }
  }
  return fits;
}

void Accumulator::WriteLast(sql::VectorWriter& out, size_t row) const {
  const size_t count = std::min(operation_.measure->length, static_cast<size_t>(member_count_));
  size_t item = out.AddItems(row, count);
  const size_t end = item + count;
  for (size_t word = members_.size(); item < end;) {
    for (uint64_t bits = members_[--word]; bits != 0 && item < end; bits ^= std::bit_floor(bits)) {
      const size_t index = (word * 64) + std::bit_width(bits) - 1;
      operation_.ArgumentOf(*events_[index]).WriteTo(out.child(0), item++);
    }
  }
}

}  // namespace podium::features
