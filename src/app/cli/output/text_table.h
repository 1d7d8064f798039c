#pragma once

#include <string>
#include <vector>

namespace podium::cli {

/// Aligned columns under a ruled header. Cells are made printable.
class TextTable {
 public:
  struct Column {
    Column(const char* text) : title(text) {}
    Column(std::string text, bool to_right) : title(std::move(text)), is_right_aligned(to_right) {}

    std::string title;
    bool is_right_aligned = false;
  };

  explicit TextTable(std::vector<Column> columns);

  void AddRow(std::vector<std::string> cells);
  [[nodiscard]] size_t pending_rows() const { return rows_.size(); }

  /// The lines of the rows added since the last call, after the header on the first. The last line
  /// has no line break.
  std::string Render();

 private:
  [[nodiscard]] std::string Line(const std::vector<std::string>& cells) const;

  std::vector<Column> columns_;
  std::vector<size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
  bool has_rendered_ = false;
};

inline TextTable::Column Right(const char* title) { return {title, true}; }

}  // namespace podium::cli
