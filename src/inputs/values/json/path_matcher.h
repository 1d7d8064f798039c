#pragma once

#include <memory>
#include <vector>

#include "inputs/values/json/json.h"
#include "inputs/values/json/path_tree.h"
#include "inputs/values/json/unread_fields.h"

namespace podium::values {

/// Finds the requested paths in parsed records, and counts the fields that are left.
class PathMatcher {
 public:
  enum class Origin : uint8_t {
    kJson,        ///< A JSON value, perhaps inside a cell.
    kCell,        ///< A whole cell of a row.
    kBrokenCell,  ///< The path leads into this cell, whose JSON is malformed.
  };

  struct Match {
    const JsonNode* node = nullptr;  ///< Null if the record lacks the path.
    Origin origin = Origin::kJson;
  };

  explicit PathMatcher(bool count_unread)
      : unread_root_(count_unread ? UnreadCounter::kRoot : UnreadCounter::kIgnored) {}

  /// Gives the number under which the path's match is found.
  int AddPath(std::string_view path);

  /// `record` is an object. Where a key repeats, its last value counts.
  void MatchRecord(const JsonNode& record, bool tabular);

  const Match& operator[](int path) const { return matches_[path]; }
  [[nodiscard]] const UnreadCounter& unread() const { return unread_; }

 private:
  void MatchMembers(const JsonNode& object, int path, int unread_path);
  void MatchElements(const JsonNode& array, int path);
  void MatchRow(const JsonNode& row);
  void CountCell(const JsonNode& cell);

  /// These two tell whether a request reads the value or looks inside it.
  bool MatchValue(const JsonNode& value, int path, int unread_parent);
  bool MatchCell(const JsonNode& cell, int path);

  void Assign(int path, Match match);
  void AssignBelow(int path, Match match);

  PathTree tree_;
  std::vector<Match> matches_;                             ///< By path.
  std::vector<std::unique_ptr<JsonParser>> cell_parsers_;  ///< By path, made when first needed.
  std::vector<uint8_t> has_exact_header_;                  ///< By path.
  UnreadCounter unread_;
  int unread_root_;
};

}  // namespace podium::values
