#pragma once

#include <string>
#include <vector>

namespace podium::cli {

/// Aligned columns under a ruled header. Cells are made printable.
class TextTable {
 public:
  enum class Align { kLeft, kRight };
  struct Column {
    std::string title;
    Align align = Align::kLeft;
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

}  // namespace podium::cli
