#include "stages/features/summary/terms.h"

#include <algorithm>
#include <ranges>

#include "base/bytes.h"
#include "io/sql/value.h"
#include "stages/features/summary/fold.h"

namespace podium::features {
namespace {

void EncodeScalar(const Scalar& scalar, const sql::Type* type, std::string& out) {
  if (type == nullptr) return;
  sql::IsText(*type) ? AppendSized(out, scalar.text) : AppendVarint(out, scalar.number);
}

Scalar DecodeScalar(ByteReader& in, const sql::Type* type) {
  if (type == nullptr) return {};
  return sql::IsText(*type) ? Scalar{.text = in.Sized()} : Scalar{in.Varint()};
}

}  // namespace

/// What a measure's terms store beside their time.
struct Summarizer::Fields {
  Micros hop = 1;
  const sql::Type* key = nullptr;
  const sql::Type* value = nullptr;
  bool has_events = false;
};

Summarizer::Summarizer(const Program& program) : program_(std::make_shared<Program>(program)) {
  for (const Measure& measure : program_->measures) operations_.emplace_back(*program_, measure);
}

void Summarizer::AddTerms(size_t measure, const Event& event, std::vector<Term>& terms) const {
  if (measure == operations_.size()) return terms.push_back({measure, event.time});
  const Operation& operation = operations_[measure];
  if (!operation.Takes(event)) return;
  Term term{.measure = measure, .time = event.time};
  if (operation.measure->aggregate != Aggregate::kCount) term.value = operation.ArgumentOf(event);
  if (operation.key != nullptr) {
    return operation.ForEachKey(event, [&](const Scalar& key) {
      term.key = key;
      terms.push_back(term);
    });
  }
  if (operation.measure->aggregate == Aggregate::kLast) {
    term.key = event.input(*program_->tie).Read(program_->inputs[*program_->tie]);
  }
  terms.push_back(term);
}

/// If only a measure's newest terms matter, how many; otherwise 0.
size_t Summarizer::MostTerms(size_t measure) const {
  if (measure == operations_.size()) return 1;
  const Measure& described = program_->measures[measure];
  return described.aggregate == Aggregate::kLast ? described.length : 0;
}

/// As much of a past time as the measure can tell.
Micros Summarizer::Rounded(size_t measure, Micros time) const {
  if (MostTerms(measure) > 0) return time;
  const std::optional<Window>& window = WindowOf(measure);
  return window ? FloorDiv(time, window->hop) * window->hop : std::min<Micros>(time, 0);
}

void Summarizer::Fold(std::vector<Term>& past, std::string& out) const {
  if (past.empty()) return;
  const size_t measure = past.front().measure;
  if (const size_t most = MostTerms(measure); most > 0) {
    KeepNewest(past, most);
  } else {
    MergeTerms(operations_[measure], past);
  }
  for (const Term& term : past) Encode(term, out);
  past.clear();
}

std::string Summarizer::Summarize(Events events, Micros at) const {
  std::string summary;
  std::vector<Term> terms;
  for (size_t measure = 0; measure <= operations_.size(); ++measure) {
    const Micros start = WindowOf(measure) ? WindowOf(measure)->Start(at) : kAlways;
    const size_t most = MostTerms(measure);
    for (const Event* event : events | std::views::reverse) {
      if (event->time < start || (most > 0 && terms.size() == most)) break;
      if (event->from < at && event->until >= at) AddTerms(measure, *event, terms);
    }
    for (Term& term : terms) term.time = Rounded(measure, term.time);
    Fold(terms, summary);
  }
  return summary;
}

std::string Summarizer::OfEvent(std::span<const sql::Vector> columns, size_t row) const {
  std::string record;
  Event::Append(columns, row, record);
  std::vector<Term> terms;
  for (size_t measure = 0; measure <= operations_.size(); ++measure)
    AddTerms(measure, Event::FirstOf(record), terms);
  std::string summary;
  for (const Term& term : terms) Encode(term, summary);
  return summary;
}

std::string Summarizer::Compact(std::string_view summary, Micros at) const {
  std::vector<Term> terms;
  if (!Decode(summary, terms)) return std::string(summary);
  std::string compacted;
  std::vector<Term> past;
  for (size_t measure = 0; measure <= operations_.size(); ++measure) {
    const Micros start = WindowOf(measure) ? WindowOf(measure)->Start(at) : kAlways;
    for (const Term& term : terms) {
      if (term.measure != measure || term.time < start) continue;
      if (term.time >= at) {
        Encode(term, compacted);
      } else {
        past.emplace_back(term).time = Rounded(measure, term.time);
      }
    }
    Fold(past, compacted);
  }
  return compacted;
}

Summarizer::Fields Summarizer::FieldsOf(size_t measure) const {
  if (measure == operations_.size()) return {};
  const Operation& operation = operations_[measure];
  const Aggregate aggregate = operation.measure->aggregate;
  static const sql::Type time{sql::Kind::kBigInt};
  const sql::Type* argument = operation.argument != nullptr ? operation.argument : &time;
  return {.hop = operation.measure->window ? operation.measure->window->hop : 1,
          .key = aggregate == Aggregate::kLast ? &program_->inputs[*program_->tie] : operation.key,
          .value = aggregate == Aggregate::kCount ? nullptr : argument,
          .has_events = aggregate == Aggregate::kCount || operation.IsSum()};
}

void Summarizer::Encode(const Term& term, std::string& out) const {
  const Fields fields = FieldsOf(term.measure);
  const bool is_in_hops = term.time % fields.hop == 0;
  AppendVarint(out, (term.measure * 2) + (is_in_hops ? 1 : 0));
  AppendVarint(out, is_in_hops ? term.time / fields.hop : term.time);
  EncodeScalar(term.key, fields.key, out);
  EncodeScalar(term.value, fields.value, out);
  if (fields.has_events) AppendVarint(out, term.events);
}

bool Summarizer::Decode(std::string_view summary, std::vector<Term>& terms) const {
  ByteReader in(summary);
  while (!in.rest().empty()) {
    const auto head = static_cast<size_t>(in.Varint());
    if (head / 2 > operations_.size()) return false;
    const Fields fields = FieldsOf(head / 2);
    Term& term = terms.emplace_back(head / 2);
    if (__builtin_mul_overflow(in.Varint(), head % 2 == 1 ? fields.hop : 1, &term.time))
      return false;
    term.key = DecodeScalar(in, fields.key);
    term.value = DecodeScalar(in, fields.value);
    if (fields.has_events) term.events = static_cast<int64_t>(in.Varint());
  }
  return in.ok();
}

}  // namespace podium::features
