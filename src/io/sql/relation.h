#pragma once

#include <string>
#include <utility>

namespace podium::sql {

/// Rows that can follow FROM or JOIN, and take an alias. A query is a plain string; making it a
/// relation encloses it, so neither can be taken for the other.
class Relation {
 public:
  /// No relation yet.
  Relation() = default;

  /// A table, a view or a call of a table function, already quoted.
  static Relation Named(std::string name) { return Relation(std::move(name)); }
  static Relation Query(const std::string& query) { return Relation("(" + query + ")"); }

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool empty() const { return text_.empty(); }

  /// The query for all its rows.
  [[nodiscard]] std::string SelectAll() const { return "FROM " + text_; }

  bool operator==(const Relation&) const = default;

 private:
  explicit Relation(std::string text) : text_(std::move(text)) {}

  std::string text_;
};

}  // namespace podium::sql
