#include "stages/features/sweep/aggregate_state.h"

#include "io/sql/value.h"

namespace podium::features {
namespace {

constexpr Int128 PowerOfTen(int exponent) {
  Int128 power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

}  // namespace

bool FitsDecimal(Int128 unscaled) {
  constexpr Int128 kLimit = PowerOfTen(kMaxDecimalPrecision);
  return unscaled > -kLimit && unscaled < kLimit;
}

Operation::Operation(const Program& program, const Measure& its_measure)
    : measure(&its_measure), result(&its_measure.type) {
  if (measure->argument) argument = &program.inputs[*measure->argument];
  if (!measure->by) return;
  key = &measure->type.children[0].type;
  result = &measure->type.children[1].type;
  has_many_keys = !program.inputs[*measure->by].children.empty();
}

void AggregateState::Change(const Operation& operation, const Scalar& argument, int sign,
                            int64_t events) {
  events_ += sign * events;
  if (operation.measure->aggregate == Aggregate::kCount) return;
  if (!operation.IsSum()) {
    // The hint pays off for times, which come in order.
    const auto entry = occurrences_.try_emplace(occurrences_.end(), argument);
    entry->second += sign;
    if (entry->second == 0) occurrences_.erase(entry);
  } else if (sql::IsReal(*operation.argument)) {
    reals_.Change(argument.ToReal(), sign);
  } else {
    integers_.Change(argument.number, sign);
  }
}

std::optional<Scalar> AggregateState::Read(const Operation& operation, Micros at,
                                           bool& fits) const {
  const Aggregate aggregate = operation.measure->aggregate;
  if (aggregate == Aggregate::kSum) return ReadSum(operation, fits);
  if (aggregate == Aggregate::kCount) return Scalar{events_};
  if (aggregate == Aggregate::kCountDistinct) return Scalar{occurrences_.size()};
  if (events_ == 0) return std::nullopt;
  if (aggregate == Aggregate::kAvg) {
    const long double total =
        sql::IsReal(*operation.argument) ? reals_.Total() : integers_.Approximate();
    const auto unit = static_cast<long double>(PowerOfTen(operation.argument->scale));
    return Scalar{
        Scalar::FromReal(static_cast<double>(total / (unit * static_cast<long double>(events_))))};
  }
  if (aggregate == Aggregate::kMin) return occurrences_.begin()->first;
  const Scalar& greatest = occurrences_.rbegin()->first;
  if (aggregate == Aggregate::kMax) return greatest;
  PODIUM_CHECK(aggregate == Aggregate::kSecondsSince);
  return Scalar{Scalar::FromReal(static_cast<double>(at - greatest.number) / kSecond)};
}

Scalar AggregateState::ReadSum(const Operation& operation, bool& fits) const {
  if (sql::IsReal(*operation.argument)) {
    return {Scalar::FromReal(static_cast<double>(reals_.Total()))};
  }
  const std::optional<Int128> sum = integers_.Exact();
  const bool is_decimal = operation.result->kind == sql::Kind::kDecimal;
  if (sum && (is_decimal ? FitsDecimal(*sum) : *sum >= INT64_MIN && *sum <= INT64_MAX)) {
    return {*sum};
  }
  fits = false;
  return {};
}

}  // namespace podium::features
