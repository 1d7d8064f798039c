#pragma once

// A summary holds enough of one entity's events to give its values at any later time. It is a
// string of terms, each of which stands for some events of one measure, so two summaries merge by
// concatenation. Lakes and online stores keep these bytes.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "stages/features/sweep/accumulator.h"

namespace podium::features {

struct Term {
  /// One past the program's last measure, it says when the entity was last active.
  size_t measure = 0;
  /// It counts at the times after this, while the window holds it.
  Micros time = 0;
  Scalar key;    ///< Of the map; for `last`, the event's tie.
  Scalar value;  ///< The argument, or the events' sum of it.
  int64_t events = 1;
};

/// Makes and reads the summaries of one program. Thread-safe.
class Summarizer {
 public:
  explicit Summarizer(const Program& program);

  [[nodiscard]] const Program& program() const { return *program_; }
  [[nodiscard]] const Operation& operation(size_t measure) const { return operations_[measure]; }

  /// Of the events that count at `at`. The same events always give the same bytes.
  [[nodiscard]] std::string Summarize(Events events, Micros at) const;

  /// Of one event, which may lie in the future. `Event::Column` lists the columns.
  [[nodiscard]] std::string OfEvent(std::span<const sql::Vector> columns, size_t row) const;

  /// A shorter summary that gives the same values from `at` on.
  [[nodiscard]] std::string Compact(std::string_view summary, Micros at) const;

  /// Appends terms that refer to `summary`. False if it is damaged.
  [[nodiscard]] bool Decode(std::string_view summary, std::vector<Term>& terms) const;

  /// Null if the measure's events count for ever.
  [[nodiscard]] const std::optional<Window>& WindowOf(size_t measure) const {
    return measure < operations_.size() ? program_->measures[measure].window : program_->activity;
  }

 private:
  struct Fields;

  void AddTerms(size_t measure, const Event& event, std::vector<Term>& terms) const;
  [[nodiscard]] size_t MostTerms(size_t measure) const;
  [[nodiscard]] Micros Rounded(size_t measure, Micros time) const;
  void Fold(std::vector<Term>& past, std::string& out) const;
  [[nodiscard]] Fields FieldsOf(size_t measure) const;
  void Encode(const Term& term, std::string& out) const;

  std::shared_ptr<const Program> program_;  ///< Copies share it, since `operations_` refer to it.
  std::vector<Operation> operations_;
};

}  // namespace podium::features
