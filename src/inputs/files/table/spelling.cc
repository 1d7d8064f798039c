#include "inputs/files/table/spelling.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>

#include "base/text.h"
#include "inputs/values/scanner.h"

namespace podium::files {
namespace {

/// What one cell says about how its file spells dates and numbers. The dates are
/// listed together, and so are the numbers, because callers take ranges of them.
enum class Clue {
  kEmpty,
  kText,
  kDayFirst,     ///< 25/12/2024
  kMonthFirst,   ///< 12/25/2024
  kEitherOrder,  ///< 01/02/2024
  kPlainDate,    ///< 01/01/2024
  kPoint,        ///< 12.5 or 1,234.56
  kComma,        ///< 12,5 or 1.234,56
  kFaintPoint,   ///< 1.2, which could be a version.
  kFaintComma,   ///< 1,2, which could be a list.
  kEitherMark,   ///< 1.234 or 1,234
  kPlainNumber,  ///< 12 or 1,234,567
  kNumberList,   ///< 1,2,3 or 1.2.3
};

constexpr size_t kClueKinds = static_cast<size_t>(Clue::kNumberList) + 1;

using values::Scanner;

constexpr size_t kLongestValue = 48;

constexpr auto kOrnaments = std::to_array<std::string_view>(
    {" ", "-", "+", "(", ")", "%", "$", "€", "£", "¥", "\u00a0", "\u202f", "\u2212"});
constexpr auto kGroupSpaces = std::to_array<std::string_view>({" ", "'", "\u00a0", "\u202f", "’"});

/// Zero unless there are one or two digits.
int SmallNumber(std::string_view digits) {
  if (digits.size() == 2) return ((digits[0] - '0') * 10) + (digits[1] - '0');
  return digits.size() == 1 ? digits[0] - '0' : 0;
}

std::optional<Clue> DateClue(Scanner text) {
  const std::string_view first = text.TakeDigits();
  const char separator = text.Peek();
  if (!std::string_view("/.-").contains(separator) || !text.Take(separator)) return std::nullopt;
  const std::string_view second = text.TakeDigits();
  if (!text.Take(separator)) return std::nullopt;
  const std::string_view year = text.TakeDigits();
  if (!text.done() && !std::string_view(" T,").contains(text.Peek())) return std::nullopt;

  // 1.13.20 is more likely a version, and 24-01-15 may start with its year.
  const bool padded = first.size() == 2 && second.size() == 2;
  const bool short_year = year.size() == 2 && (separator == '/' || (separator == '.' && padded));
  const int left = SmallNumber(first);
  const int right = SmallNumber(second);
  const auto [low, high] = std::minmax(left, right);
  if ((year.size() != 4 && !short_year) || low < 1 || low > 12 || high > 31) return std::nullopt;
  if (high > 12) return left > 12 ? Clue::kDayFirst : Clue::kMonthFirst;
  return left == right ? Clue::kPlainDate : Clue::kEitherOrder;
}

/// Runs of digits, and the marks between them. Any kind of space counts as ' '.
struct DigitGroups {
  std::string_view first;
  std::string_view last;
  std::string marks;
  bool inner_groups_fit = true;
};

std::optional<DigitGroups> TakeGroups(Scanner& text) {
  DigitGroups groups{.first = text.TakeDigits()};
  groups.last = groups.first;
  while (!text.done()) {
    Scanner rest = text;
    const char mark = rest.Take('.') || rest.Take(',') ? text.Peek() : ' ';
    if (mark == ' ' && rest.TakeAny(kGroupSpaces).empty()) break;
    const std::string_view digits = rest.TakeDigits();
    if (digits.empty()) break;
    // Indian grouping has pairs: 12,34,567.
    const size_t inner = groups.last.size();
    if (!groups.marks.empty() && inner != 3 && inner != 2) groups.inner_groups_fit = false;
    groups.marks += mark;
    groups.last = digits;
    text = rest;
  }
  return groups.last.empty() ? std::nullopt : std::optional(groups);
}

Clue GroupsClue(const DigitGroups& groups) {
  if (groups.marks.empty()) return Clue::kPlainNumber;
  const char mark = groups.marks.back();
  const Clue proof = mark == '.' ? Clue::kPoint : Clue::kComma;
  const bool leads_groups =
      !groups.first.empty() && groups.first.size() <= 3 && groups.first[0] != '0';
  const bool could_group = leads_groups && groups.last.size() == 3;
  if (groups.marks.size() == 1 && mark != ' ') {
    if (could_group) return Clue::kEitherMark;
    const bool faint = groups.first.size() == 1 && groups.first != "0" && groups.last.size() == 1;
    if (faint) return mark == '.' ? Clue::kFaintPoint : Clue::kFaintComma;
    return proof;
  }
  const size_t change = groups.marks.find_first_not_of(groups.marks[0]);
  if (!groups.inner_groups_fit || !leads_groups) return Clue::kNumberList;
  if (change == std::string::npos) return could_group ? Clue::kPlainNumber : Clue::kNumberList;
  return change + 1 == groups.marks.size() && mark != ' ' ? proof : Clue::kNumberList;
}

Clue ClueOf(std::string_view cell) {
  cell = Trim(cell);
  if (cell.empty()) return Clue::kEmpty;
  if (cell.size() > kLongestValue || (cell[0] >= 'A' && cell[0] <= 'z')) return Clue::kText;
  if (std::ranges::all_of(cell, IsDigit)) return Clue::kPlainNumber;
  Scanner text(cell);
  if (const std::optional<Clue> date = DateClue(text)) return *date;
  while (!text.TakeAny(kOrnaments).empty()) continue;
  const std::optional<DigitGroups> groups = TakeGroups(text);
  while (!text.TakeAny(kOrnaments).empty()) continue;
  return groups && text.done() ? GroupsClue(*groups) : Clue::kText;
}

using values::DateOrder;
using values::DecimalMark;

constexpr int64_t kRowsPerLook = 4096;

/// How often each clue occurs in one column.
class Tally {
 public:
  void Add(std::string_view cell) {
    const Clue clue = ClueOf(cell);
    ++counts_[static_cast<size_t>(clue)];
    if (clue != Clue::kPlainNumber && clue != Clue::kEitherMark) return;
    const size_t dot = cell.find('.');
    if (dot == std::string_view::npos) {
      has_bare_integer_ |= clue == Clue::kPlainNumber && Trim(cell) != "0";
    } else {
      has_dotted_groups_ |= clue == Clue::kPlainNumber || cell.contains("€");
      has_padded_group_ |= cell.substr(dot + 1, 3).ends_with('0');
    }
  }

  [[nodiscard]] bool Has(Clue clue) const { return Count(clue) > 0; }

  /// Whether a dot may part thousands: in `1.234.567` or `1.234 €`, or in `1.200` beside `950`,
  /// which a format with three decimals would have written as `950.000`.
  [[nodiscard]] bool HintsAtDottedThousands() const {
    return Has(Clue::kEitherMark) &&
           (has_dotted_groups_ || (has_padded_group_ && has_bare_integer_));
  }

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
  bool has_bare_integer_ = false;
  bool has_dotted_groups_ = false;
  bool has_padded_group_ = false;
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
    evidence.hint_of_comma |= column.Has(Clue::kFaintComma) || column.HintsAtDottedThousands();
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
      if (!std::ranges::contains(options.nulls, Trim(cells[i]))) columns[i].Add(cells[i]);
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

bool IsNumberCell(std::string_view cell) {
  const Clue clue = ClueOf(cell);
  return clue >= Clue::kPoint && clue <= Clue::kPlainNumber;
}

}  // namespace podium::files
