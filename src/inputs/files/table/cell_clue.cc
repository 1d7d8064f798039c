#include "inputs/files/table/cell_clue.h"

#include <algorithm>
#include <array>
#include <optional>

#include "inputs/values/scanner.h"
#include "base/text.h"

namespace podium::files {
namespace {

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

}  // namespace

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

}  // namespace podium::files
