#include "stages/features/summary/functions.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/function.h"
#include "stages/features/summary/reading.h"

namespace podium::features {
namespace {

using sql::Kind;

enum Member { kActive, kSummary, kFirstMeasure };

void SummarizeEvents(const Summarizer& summarizer, const sql::Batch& arguments,
                     sql::VectorWriter& result) {
  const size_t copies = arguments.columns() - 1;
  std::string summary;
  for (size_t row = 0; row < arguments.rows(); ++row) {
    const std::string once = summarizer.OfEvent({&arguments[0], copies}, row);
    summary.clear();
    for (auto left = arguments[copies].At<int64_t>(row); left > 0; --left) summary += once;
    result.SetText(row, summary);
  }
}

std::string Concatenated(const sql::Batch& arguments, size_t row) {
  std::string bytes(arguments[0].IsNull(row) ? "" : arguments[0].Text(row));
  if (arguments[1].IsNull(row)) return bytes;
  const auto [first, count] = arguments[1].Items(row);
  for (size_t i = first; i < first + count; ++i) bytes += arguments[1].child(0).Text(i);
  return bytes;
}

/// No other sum is null.
bool HasOverflowed(const Measure& measure, const sql::Value& value) {
  return measure.aggregate == Aggregate::kSum &&
         (value.is_null || std::ranges::any_of(value.parts, &sql::Value::is_null));
}

void ReadSummaries(const Summarizer& summarizer,
                   const std::shared_ptr<std::atomic<bool>>& has_failed,
                   const sql::Batch& arguments, sql::VectorWriter& result) {
  std::vector<Term> terms;
  for (size_t row = 0; row < arguments.rows(); ++row) {
    const auto at = arguments[2].At<Micros>(row);
    const std::string summary = summarizer.Compact(Concatenated(arguments, row), at);
    terms.clear();
    bool is_valid = summarizer.Decode(summary, terms);
    if (!is_valid) terms.clear();
    const Reading reading = ReadTerms(summarizer, terms, at);
    for (size_t i = 0; i < reading.measures.size(); ++i) {
      is_valid &= !HasOverflowed(summarizer.program().measures[i], reading.measures[i]);
      sql::WriteValue(reading.measures[i], result.child(kFirstMeasure + i), row);
    }
    if (!is_valid) *has_failed = true;
    result.child(kActive).SetInteger(row, reading.is_active ? 1 : 0);
    result.child(kSummary).SetText(row, summary);
  }
}

}  // namespace

Result<std::string> DefineSummaryOfEvent(sql::Engine& engine, const Program& program) {
  std::vector<sql::Type> parameters = Event::ColumnTypes(program.inputs);
  parameters.push_back({Kind::kBigInt});
  return sql::DefineLambda(engine, {parameters, {Kind::kBlob}},
                           std::bind_front(SummarizeEvents, Summarizer(program)));
}

Result<std::string> DefineReading(sql::Engine& engine, const Program& program,
                                  const std::shared_ptr<std::atomic<bool>>& has_failed) {
  const sql::Type blob{Kind::kBlob};
  const sql::Type flag{Kind::kBoolean};
  sql::Type reading{.kind = Kind::kStruct, .children = {{"_is_active", flag}, {"_summary", blob}}};
  for (size_t i = 0; i < program.measures.size(); ++i) {
    reading.children.push_back({Format("_measure{}", i), program.measures[i].type});
  }
  return sql::DefineLambda(engine, {{blob, sql::Type::ListOf(blob), {Kind::kBigInt}}, reading},
                           std::bind_front(ReadSummaries, Summarizer(program), has_failed));
}

}  // namespace podium::features
