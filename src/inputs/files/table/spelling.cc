#include "inputs/files/table/spelling.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "inputs/files/table/cell_clue.h"

namespace podium::files {
namespace {

using values::DateOrder;
using values::DecimalMark;

constexpr int64_t kRowsPerLook = 4096;

/// How often each clue occurs in one column.
class Tally {
 public:
  void Add(Clue clue) { ++counts_[static_cast<size_t>(clue)]; }
  [[nodiscard]] bool Has(Clue clue) const { return Count(clue) > 0; }

  [[nodiscard]] bool HoldsDates() const {
    return Sum(Clue::kDayFirst, Clue::kPlainDate) >=
           Sum(Clue::kPoint, Clue::kNumberList) + (Count(Clue::kText) / 4);
  }

  /// Where there is 1,2,3 or 1.2.3, the cells 1,2 and 1.2 are no numbers either.
  [[nodiscard]] bool HoldsNumbers() const {
    const int64_t marked = Sum(Clue::kPoint, Clue::kEitherMark);
    return marked > 20 * Count(Clue::kNumberList) &&
           marked + Count(Clue::kPlainNumber) >= Sum(Clue::kText, Clue::kPlainDate);
  }

 private:
  [[nodiscard]] int64_t Count(Clue clue) const { return counts_[static_cast<size_t>(clue)]; }

  [[nodiscard]] int64_t Sum(Clue first, Clue last) const {
    int64_t sum = 0;
    for (auto i = static_cast<size_t>(first); i <= static_cast<size_t>(last); ++i)
      sum += counts_[i];
    return sum;
  }

  std::array<int64_t, kClueKinds> counts_{};
};

/// What all columns together say.
struct Evidence {
  bool day_first = false;
  bool month_first = false;
  bool ambiguous_dates = false;
  bool point = false;
  bool comma = false;
  bool hint_of_comma = false;
  bool ambiguous_numbers = false;

  [[nodiscard]] bool lacks_date_proof() const {
    return ambiguous_dates && !day_first && !month_first;
  }
  [[nodiscard]] bool lacks_decimal_proof() const { return ambiguous_numbers && !point && !comma; }
};

Evidence Weigh(const std::vector<Tally>& columns, DecimalHabit habit) {
  Evidence evidence;
  for (const Tally& column : columns) {
    if (column.HoldsDates()) {
      evidence.day_first |= column.Has(Clue::kDayFirst);
      evidence.month_first |= column.Has(Clue::kMonthFirst);
      evidence.ambiguous_dates |= column.Has(Clue::kEitherOrder);
    }
    if (!column.HoldsNumbers()) continue;
    // A faint clue that goes against the format's habit proves nothing about other columns.
    const bool ambiguous = column.Has(Clue::kEitherMark);
    const bool trust_point = ambiguous || habit != DecimalHabit::kPerhapsComma;
    const bool trust_comma = ambiguous || habit != DecimalHabit::kPoint;
    evidence.point |= column.Has(Clue::kPoint) || (trust_point && column.Has(Clue::kFaintPoint));
    evidence.comma |= column.Has(Clue::kComma) || (trust_comma && column.Has(Clue::kFaintComma));
    evidence.hint_of_comma |= column.Has(Clue::kFaintComma);
    evidence.ambiguous_numbers |= ambiguous;
  }
  return evidence;
}

DateOrder DateOrderOf(const Evidence& evidence) {
  if (evidence.day_first == evidence.month_first) return DateOrder::kUnknown;
  return evidence.day_first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
}

DecimalMark DecimalMarkOf(const Evidence& evidence, DecimalHabit habit) {
  if (evidence.comma) return evidence.point ? DecimalMark::kUnknown : DecimalMark::kComma;
  const bool by_habit = habit == DecimalHabit::kPoint && !evidence.hint_of_comma;
  return evidence.point || by_habit ? DecimalMark::kPoint : DecimalMark::kUnknown;
}

/// False at the end of the table.
Result<bool> TallyRows(const NextCells& next, const ReadOptions& options,
                       std::vector<Tally>& columns) {
  std::vector<std::string_view> cells;
  for (int64_t row = 0; row < kRowsPerLook; ++row) {
    if (!PODIUM_TRY(next(cells))) return false;
    if (columns.size() < cells.size()) columns.resize(cells.size());
    for (size_t i = 0; i < cells.size(); ++i) {
      if (!std::ranges::contains(options.nulls, Trim(cells[i]))) columns[i].Add(ClueOf(cells[i]));
    }
  }
  return true;
}

}  // namespace

Result<values::Dialect> DetectSpelling(const NextCells& next, DecimalHabit habit,
                                       const ReadOptions& options) {
  const bool wants_order = options.date_order == DateOrder::kUnknown;
  const bool wants_mark = options.decimal_mark == DecimalMark::kUnknown;
  std::vector<Tally> columns;
  Evidence evidence;
  for (bool look = wants_order || wants_mark; look;) {
    const bool has_more = PODIUM_TRY(TallyRows(next, options, columns));
    evidence = Weigh(columns, habit);
    look = has_more && ((wants_order && evidence.lacks_date_proof()) ||
                        (wants_mark && evidence.lacks_decimal_proof()));
  }
  return values::Dialect{
      .tabular = true,
      .date_order = wants_order ? DateOrderOf(evidence) : options.date_order,
      .decimal_mark = wants_mark ? DecimalMarkOf(evidence, habit) : options.decimal_mark};
}

}  // namespace podium::files
