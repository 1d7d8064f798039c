#include "stages/features/summary/fold.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <span>
#include <tuple>

#include "io/sql/value.h"

namespace podium::features {
namespace {

using Terms = std::vector<Term>;

template <typename Less>
void Sort(Terms& terms, Less less) {
  if (!std::ranges::is_sorted(terms, less)) std::ranges::sort(terms, less);
}

/// A double cannot hold the exact sum of doubles, so each further term holds what the last lost.
void AddReals(std::span<const Term> run, Term total, Terms& merged) {
  RealSum sum;
  for (const Term& term : run) sum.Change(term.value.ToReal(), 1);
  do {
    const long double left = sum.Total();
    const auto part = static_cast<double>(
        std::isfinite(left) ? std::clamp<long double>(left, -DBL_MAX, DBL_MAX) : left);
    total.value = {Scalar::FromReal(part)};
    merged.push_back(total);
    if (!std::isfinite(part)) return;
    total.events = 0;
    sum.Change(part, -1);
  } while (sum.Total() != 0);
}

/// `run` has one key and one time.
void AddUp(const Operation& operation, std::span<const Term> run, Terms& merged) {
  Term total = run.front();
  for (const Term& term : run.subspan(1)) total.events += term.events;
  if (!operation.IsSum()) return merged.push_back(total);
  if (sql::IsReal(*operation.argument)) return AddReals(run, total, merged);

  IntegerSum sum;
  for (const Term& term : run) sum.Change(term.value.number, 1);
  if (const std::optional<Int128> exact = sum.Exact(); exact && FitsDecimal(*exact)) {
    total.value = {*exact};
    merged.push_back(total);
  } else {
    merged.insert(merged.end(), run.begin(), run.end());
  }
}

void MergeByHop(const Operation& operation, Terms& terms) {
  Sort(terms, [](const Term& left, const Term& right) {
    return left.time != right.time ? left.time > right.time : left.key < right.key;
  });
  Terms merged;
  for (auto first = terms.begin(); first != terms.end();) {
    const auto end = std::find_if(first, terms.end(), [&](const Term& term) {
      return term.time != first->time || term.key != first->key;
    });
    AddUp(operation, {first, end}, merged);
    first = end;
  }
  terms = std::move(merged);
}

void KeepLatestOfEachValue(Terms& terms) {
  Sort(terms, [](const Term& left, const Term& right) {
    return std::tie(left.key, left.value, right.time) < std::tie(right.key, right.value, left.time);
  });
  const auto repeats = std::ranges::unique(terms, [](const Term& left, const Term& right) {
    return left.key == right.key && left.value == right.value;
  });
  terms.erase(repeats.begin(), repeats.end());
}

/// An older term matters only if it beats every newer one.
void KeepRunningExtremes(Terms& terms, bool least_wins) {
  const auto beats = [&](const Term& left, const Term& right) {
    return least_wins ? left.value < right.value : left.value > right.value;
  };
  Sort(terms, [&](const Term& left, const Term& right) {
    if (left.key != right.key) return left.key < right.key;
    return left.time != right.time ? left.time > right.time : beats(left, right);
  });
  size_t kept = 0;
  for (const Term& term : terms) {
    if (kept == 0 || term.key != terms[kept - 1].key || beats(term, terms[kept - 1])) {
      terms[kept++] = term;
    }
  }
  terms.resize(kept);
}

}  // namespace

void KeepNewest(Terms& terms, size_t count) {
  Sort(terms, [](const Term& left, const Term& right) {
    return std::tie(left.time, left.key) > std::tie(right.time, right.key);
  });
  if (terms.size() > count) terms.resize(count);
}

void MergeTerms(const Operation& operation, Terms& terms) {
  const Aggregate aggregate = operation.measure->aggregate;
  if (aggregate == Aggregate::kCount || operation.IsSum()) return MergeByHop(operation, terms);
  if (aggregate == Aggregate::kCountDistinct) return KeepLatestOfEachValue(terms);
  KeepRunningExtremes(terms, aggregate == Aggregate::kMin);
}

}  // namespace podium::features
