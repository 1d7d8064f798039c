#include "features/sweep/accumulator.h"

#include <algorithm>
#include <bit>

#include "base/result.h"

namespace podium::features {
namespace {

constexpr Int128 PowerOfTen(int exponent) {
  Int128 power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

}  // namespace

Accumulator::Accumulator(const Program& program, const Measure& measure)
    : program_(&program),
      measure_(&measure),
      argument_type_(measure.argument ? &program.inputs[*measure.argument] : nullptr) {}

void Accumulator::Reset(Events events) {
  events_ = events;
  whole_ = {};
  by_key_.clear();
  members_.clear();
}

Scalar Accumulator::ArgumentOf(const Event& event) const {
  if (argument_type_ == nullptr) return {event.time};
  return ReadCell(event.cells[*measure_->argument], *argument_type_);
}

void Accumulator::Change(size_t index, int sign) {
  const Event& event = *events_[index];
  const auto lacks = [&](const std::optional<size_t>& input) {
    return input && !event.Has(*input);
  };
  if (lacks(measure_->filter) || lacks(measure_->argument) || lacks(measure_->by)) return;

  if (measure_->aggregate == Aggregate::kLast) {
    whole_.events += sign;
    if (index / 64 >= members_.size()) members_.resize((index / 64) + 1);
    members_[index / 64] ^= uint64_t{1} << (index % 64);
    while (!members_.empty() && members_.back() == 0) members_.pop_back();
    return;
  }
  const Scalar argument = ArgumentOf(event);
  if (!measure_->by) {
    Count(whole_, argument, sign);
  } else if (const engine::Type& type = program_->inputs[*measure_->by]; type.children.empty()) {
    CountUnder(ReadCell(event.cells[*measure_->by], type), argument, sign);
  } else {
    for (const Event::Cell item : event.Items(*measure_->by)) {
      CountUnder(ReadCell(item, type.children[0].type), argument, sign);
    }
  }
}

void Accumulator::CountUnder(const Scalar& key, const Scalar& argument, int sign) {
  const auto entry = by_key_.try_emplace(key).first;
  Count(entry->second, argument, sign);
  if (entry->second.events == 0) by_key_.erase(entry);
}

void Accumulator::Count(Tally& tally, const Scalar& argument, int sign) const {
  tally.events += sign;
  if (measure_->aggregate == Aggregate::kCount) return;
  if (measure_->aggregate != Aggregate::kSum && measure_->aggregate != Aggregate::kAvg) {
    // The hint pays off for times, which come in order.
    const auto entry = tally.occurrences.try_emplace(tally.occurrences.end(), argument);
    entry->second += sign;
    if (entry->second == 0) tally.occurrences.erase(entry);
  } else if (IsReal(*argument_type_)) {
    tally.reals.Change(argument.ToReal(), sign);
  } else {
    tally.integers.Change(argument.number, sign);
  }
}

bool Accumulator::Write(Micros at, engine::VectorWriter& out, size_t row) const {
  if (measure_->aggregate == Aggregate::kLast) {
    WriteLast(out, row);
    return true;
  }
  if (!measure_->by) return Write(whole_, at, out, row);
  size_t item = out.AddItems(row, by_key_.size());
  bool fits = true;
  for (const auto& [key, tally] : by_key_) {
    key.WriteTo(out.child(0), item);
    fits &= Write(tally, at, out.child(1), item++);
  }
  return fits;
}

bool Accumulator::Write(const Tally& tally, Micros at, engine::VectorWriter& out,
                        size_t row) const {
  const Aggregate aggregate = measure_->aggregate;
  if (aggregate == Aggregate::kSum) return WriteSum(tally, out, row);
  if (aggregate == Aggregate::kCount) {
    out.SetInteger(row, tally.events);
  } else if (aggregate == Aggregate::kCountDistinct) {
    out.SetInteger(row, tally.occurrences.size());
  } else if (tally.events == 0) {
    out.SetNull(row);
  } else if (aggregate == Aggregate::kAvg) {
    const long double total =
        IsReal(*argument_type_) ? tally.reals.Total() : tally.integers.Approximate();
    const auto unit = static_cast<long double>(PowerOfTen(argument_type_->scale));
    out.SetReal(row, static_cast<double>(total / (unit * static_cast<long double>(tally.events))));
  } else if (aggregate == Aggregate::kMin) {
    tally.occurrences.begin()->first.WriteTo(out, row);
  } else if (aggregate == Aggregate::kMax) {
    tally.occurrences.rbegin()->first.WriteTo(out, row);
  } else {
    PODIUM_CHECK(aggregate == Aggregate::kSecondsSince);
    out.SetReal(row, static_cast<double>(at - tally.occurrences.rbegin()->first.number) / kSecond);
  }
  return true;
}

bool Accumulator::WriteSum(const Tally& tally, engine::VectorWriter& out, size_t row) const {
  if (IsReal(*argument_type_)) {
    out.SetReal(row, static_cast<double>(tally.reals.Total()));
    return true;
  }
  constexpr Int128 kLargestDecimal = PowerOfTen(kMaxDecimalPrecision) - 1;
  const bool is_decimal = out.type().kind == engine::Kind::kDecimal;
  const Int128 least = is_decimal ? -kLargestDecimal : INT64_MIN;
  const Int128 most = is_decimal ? kLargestDecimal : INT64_MAX;
  const std::optional<Int128> sum = tally.integers.Exact();
  const bool fits = sum && *sum >= least && *sum <= most;
  out.SetInteger(row, fits ? *sum : 0);
  return fits;
}

void Accumulator::WriteLast(engine::VectorWriter& out, size_t row) const {
  const size_t count = std::min(measure_->length, static_cast<size_t>(whole_.events));
  size_t item = out.AddItems(row, count);
  const size_t end = item + count;
  for (size_t word = members_.size(); item < end;) {
    for (uint64_t bits = members_[--word]; bits != 0 && item < end; bits ^= std::bit_floor(bits)) {
      const size_t index = (word * 64) + std::bit_width(bits) - 1;
      ArgumentOf(*events_[index]).WriteTo(out.child(0), item++);
    }
  }
}

}  // namespace podium::features
