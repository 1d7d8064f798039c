#include "app/cli/output/text_table.h"

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "app/cli/output/terminal.h"
#include "base/text.h"

namespace podium::cli {
namespace {

/// The cells that UTF-8 text takes on a terminal, whatever the user's locale.
size_t DisplayWidth(std::string_view text) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const auto is_ascii = [](char c) { return (c & 0x80) == 0; };
  if (utf8 == nullptr || std::ranges::all_of(text, is_ascii)) {
    return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
  }
  const locale_t previous = uselocale(utf8);
  size_t width = 0;
  std::mbstate_t state{};
  while (!text.empty()) {
    wchar_t character = 0;
    const size_t length = std::mbrtowc(&character, text.data(), text.size(), &state);
    const int cells = wcwidth(character);
    width += cells < 0 ? 1 : cells;
    text.remove_prefix(std::clamp<size_t>(length, 1, text.size()));
  }
  uselocale(previous);
  return width;
}

}  // namespace

TextTable::TextTable(std::vector<Column> columns) : columns_(std::move(columns)) {
  for (Column& column : columns_) {
    column.title = Printable(column.title);
    widths_.push_back(DisplayWidth(column.title));
  }
}

void TextTable::AddRow(std::vector<std::string> cells) {
  cells.resize(columns_.size());
  for (size_t i = 0; i < cells.size(); ++i) {
    cells[i] = Printable(cells[i]);
    widths_[i] = std::max(widths_[i], DisplayWidth(cells[i]));
  }
  rows_.push_back(std::move(cells));
}

std::string TextTable::Line(const std::vector<std::string>& cells) const {
  std::string line;
  for (size_t i = 0; i < cells.size(); ++i) {
    const std::string padding(widths_[i] - DisplayWidth(cells[i]), ' ');
    if (i > 0) line += "  ";
    line += columns_[i].is_right_aligned ? padding + cells[i] : cells[i] + padding;
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line;
}

std::string TextTable::Render() {
  std::vector<std::string> lines;
  if (!std::exchange(has_rendered_, true)) {
    std::vector<std::string> titles;
    std::vector<std::string> rules;
    for (size_t i = 0; i < columns_.size(); ++i) {
      titles.push_back(columns_[i].title);
      // A rule under a long last column would only wrap.
      const bool is_last = i + 1 == columns_.size();
      const size_t width = is_last ? std::min<size_t>(widths_[i], 40) : widths_[i];
      rules.push_back(ReplaceAll(std::string(width, '-'), "-", "─"));
    }
    lines = {Line(titles), Line(rules)};
  }
  for (const std::vector<std::string>& row : rows_) lines.push_back(Line(row));
  rows_.clear();
  return Join(lines, "\n");
}

}  // namespace podium::cli
