#include "stages/features/summary/reading.h"

#include <algorithm>
#include <map>

#include "stages/features/summary/fold.h"

namespace podium::features {
namespace {

using sql::Value;

Value ValueOf(const Scalar& scalar, const sql::Type& type) {
  if (sql::IsText(type)) return Value::OfText(scalar.text);
  return sql::IsReal(type) ? Value::OfReal(scalar.ToReal()) : Value::OfInteger(scalar.number, type);
}

Value ValueOf(const AggregateState& state, const Operation& operation, Micros at) {
  bool fits = true;
  const std::optional<Scalar> scalar = state.Read(operation, at, fits);
  return scalar && fits ? ValueOf(*scalar, *operation.result) : Value();
}

Value ReadMeasure(const Operation& operation, std::vector<Term>& terms, Micros at) {
  Value nested{.is_null = false};
  if (operation.measure->aggregate == Aggregate::kLast) {
    KeepNewest(terms, operation.measure->length);
    for (const Term& term : terms) nested.parts.push_back(ValueOf(term.value, *operation.argument));
    return nested;
  }
  if (operation.key == nullptr) {
    AggregateState whole;
    for (const Term& term : terms) whole.Change(operation, term.value, 1, term.events);
    return ValueOf(whole, operation, at);
  }
  std::map<Scalar, AggregateState> by_key;
  for (const Term& term : terms) by_key[term.key].Change(operation, term.value, 1, term.events);
  for (const auto& [key, state] : by_key) {
    nested.parts.push_back(ValueOf(key, *operation.key));
    nested.parts.push_back(ValueOf(state, operation, at));
  }
  return nested;
}

}  // namespace

Reading ReadTerms(const Summarizer& summarizer, std::span<const Term> terms, Micros at) {
  const std::vector<Measure>& measures = summarizer.program().measures;
  Reading reading;
  reading.measures.reserve(measures.size());
  std::vector<Term> counted;
  for (size_t measure = 0; measure <= measures.size(); ++measure) {
    const std::optional<Window>& window = summarizer.WindowOf(measure);
    const Micros start = window ? window->Start(at) : kAlways;
    Micros oldest = kNever;
    counted.clear();
    for (const Term& term : terms) {
      if (term.measure != measure || term.time < start) continue;
      if (term.time >= at) {
        reading.until = std::min(reading.until, term.time + 1);
      } else {
        oldest = std::min(oldest, term.time);
        counted.push_back(term);
      }
    }
    if (window && !counted.empty())
      reading.until = std::min(reading.until, window->LeavesAt(oldest));
    if (measure == measures.size()) {
      reading.is_active = !counted.empty();
      break;
    }
    if (measures[measure].aggregate == Aggregate::kSecondsSince && !counted.empty()) {
      reading.until = at + 1;
    }
    reading.measures.push_back(ReadMeasure(summarizer.operation(measure), counted, at));
  }
  return reading;
}

}  // namespace podium::features
