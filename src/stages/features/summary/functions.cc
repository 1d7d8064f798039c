#include "stages/features/summary/functions.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/function.h"
#include "stages/features/summary/reading.h"

namespace podium::features {
namespace {

using sql::Kind;
using Signature = sql::RowFunction::Signature;

/// Has its own copy of the program, since the engine keeps its functions for ever.
class SummaryFunction : public sql::RowFunction {
 public:
  SummaryFunction(Signature signature, Program program)
      : RowFunction(std::move(signature)), program_(std::move(program)), summarizer_(program_) {}

 protected:
  [[nodiscard]] const Summarizer& summarizer() const { return summarizer_; }

 private:
  Program program_;
  Summarizer summarizer_;
};

class SummaryOfEvent : public SummaryFunction {
 public:
  using SummaryFunction::SummaryFunction;

  void Run(const sql::Batch& arguments, sql::VectorWriter& result) override {
    const size_t copies = arguments.columns() - 1;
    std::string summary;
    for (size_t row = 0; row < arguments.rows(); ++row) {
      const std::string once = summarizer().OfEvent({&arguments[0], copies}, row);
      summary.clear();
      for (auto left = arguments[copies].At<int64_t>(row); left > 0; --left) summary += once;
      result.SetText(row, summary);
    }
  }
};

class ReadingFunction : public SummaryFunction {
 public:
  enum Member { kValid, kActive, kSummary, kFirstMeasure };

  using SummaryFunction::SummaryFunction;

  void Run(const sql::Batch& arguments, sql::VectorWriter& result) override {
    std::vector<Term> terms;
    for (size_t row = 0; row < arguments.rows(); ++row) {
      const auto at = arguments[2].At<Micros>(row);
      const std::string summary = summarizer().Compact(Concatenated(arguments, row), at);
      terms.clear();
      bool is_valid = summarizer().Decode(summary, terms);
      if (!is_valid) terms.clear();
      const Reading reading = ReadTerms(summarizer(), terms, at);
      for (size_t i = 0; i < reading.measures.size(); ++i) {
        is_valid &= !HasOverflowed(i, reading.measures[i]);
        sql::WriteValue(reading.measures[i], result.child(kFirstMeasure + i), row);
      }
      result.child(kValid).SetInteger(row, is_valid ? 1 : 0);
      result.child(kActive).SetInteger(row, reading.is_active ? 1 : 0);
      result.child(kSummary).SetText(row, summary);
    }
  }

 private:
  static std::string Concatenated(const sql::Batch& arguments, size_t row) {
    std::string bytes(arguments[0].IsNull(row) ? "" : arguments[0].Text(row));
    if (arguments[1].IsNull(row)) return bytes;
    const auto [first, count] = arguments[1].Items(row);
    for (size_t item = first; item < first + count; ++item)
      bytes += arguments[1].child(0).Text(item);
    return bytes;
  }

  /// No other sum is null.
  [[nodiscard]] bool HasOverflowed(size_t measure, const sql::Value& value) const {
    return summarizer().program().measures[measure].aggregate == Aggregate::kSum &&
           (value.is_null || std::ranges::any_of(value.parts, &sql::Value::is_null));
  }
};

}  // namespace

Result<std::string> DefineSummaryOfEvent(sql::Engine& engine, const Program& program) {
  const sql::Type number{Kind::kBigInt};
  Signature signature{{{}, number, number, number}, {Kind::kBlob}};
  std::ranges::copy(program.inputs, std::back_inserter(signature.parameters));
  signature.parameters.push_back(number);
  return engine.Define(std::make_shared<SummaryOfEvent>(std::move(signature), program));
}

Result<std::string> DefineReading(sql::Engine& engine, const Program& program) {
  const sql::Type blob{Kind::kBlob};
  const sql::Type flag{Kind::kBoolean};
  Signature signature{
      {blob, sql::Type::ListOf(blob), {Kind::kBigInt}},
      {.kind = Kind::kStruct,
       .children = {{"_is_valid", flag}, {"_is_active", flag}, {"_summary", blob}}}};
  for (size_t i = 0; i < program.measures.size(); ++i) {
    signature.result.children.push_back({Format("_measure{}", i), program.measures[i].type});
  }
  return engine.Define(std::make_shared<ReadingFunction>(std::move(signature), program));
}

}  // namespace podium::features
