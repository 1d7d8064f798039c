#include "inputs/values/json/path_matcher.h"

#include <algorithm>

#include "inputs/values/scanner.h"

namespace podium::values {

int PathMatcher::AddPath(std::string_view path) {
  const int number = tree_.Add(path);
  matches_.resize(tree_.size());
  cell_parsers_.resize(tree_.size());
  has_exact_header_.resize(tree_.size());
  return number;
}

void PathMatcher::MatchRecord(const JsonNode& record, bool tabular) {
  std::ranges::fill(matches_, Match{});
  unread_.NextRecord();
  if (tabular) {
    MatchRow(record);
  } else {
    MatchMembers(record, PathTree::kRoot, unread_root_);
  }
}

void PathMatcher::MatchMembers(const JsonNode& object, int path, int unread_path) {
  for (const JsonNode& member : object) {
    const int next = tree_.Follow(path, member.key);
    const bool read = next != PathTree::kAbsent && MatchValue(member, next, unread_path);
    if (!read && unread_path != UnreadCounter::kIgnored) unread_.Count(unread_path, member);
  }
}

void PathMatcher::MatchElements(const JsonNode& array, int path) {
  for (const int child : tree_[path].children) {
    int remaining = tree_[child].index;
    if (remaining == PathTree::kAbsent) continue;
    for (const JsonNode& element : array) {
      if (remaining-- > 0) continue;
      MatchValue(element, child, UnreadCounter::kIgnored);
      break;
    }
  }
}

bool PathMatcher::MatchValue(const JsonNode& value, int path, int unread_parent) {
  Assign(path, {.node = &value});
  const PathTree::Node& node = tree_[path];
  if (node.children.empty() || !value.is_container()) return node.requested;
  if (value.kind == JsonKind::kArray) {
    MatchElements(value, path);
  } else {
    MatchMembers(
        value, path,
        node.requested ? UnreadCounter::kIgnored : unread_.Enter(unread_parent, value.key));
  }
  return true;
}

void PathMatcher::MatchRow(const JsonNode& row) {
  std::ranges::fill(has_exact_header_, 0);
  for (const JsonNode& cell : row) {
    const int exact = tree_.Follow(PathTree::kRoot, cell.key);
    if (exact != PathTree::kAbsent) has_exact_header_[exact] = 1;
  }
  // Loose headers go first, so that exact ones overwrite what they find inside cells.
  for (const JsonNode& cell : row) {
    bool read = tree_.Follow(PathTree::kRoot, cell.key) != PathTree::kAbsent;
    for (const int loose : tree_.FollowLoosely(cell.key)) {
      if (has_exact_header_[loose] == 0 && MatchCell(cell, loose)) read = true;
    }
    if (!read) CountCell(cell);
  }
  for (const JsonNode& cell : row) {
    const int exact = tree_.Follow(PathTree::kRoot, cell.key);
    if (exact != PathTree::kAbsent && !MatchCell(cell, exact)) CountCell(cell);
  }
}

void PathMatcher::CountCell(const JsonNode& cell) {
  if (!cell.text.empty()) unread_.Count(unread_root_, cell);
}

bool PathMatcher::MatchCell(const JsonNode& cell, int path) {
  if (cell.kind != JsonKind::kString) return MatchValue(cell, path, unread_root_);
  const PathTree::Node& node = tree_[path];
  const std::string_view text = node.children.empty() ? "" : TrimSpaces(cell.text);
  const bool descends = text.starts_with('{') || text.starts_with('[');
  Assign(path, {});
  if (descends) {
    std::unique_ptr<JsonParser>& parser = cell_parsers_[path];
    if (!parser) parser = std::make_unique<JsonParser>();
    if (const JsonNode* inner = parser->Parse(text)) {
      MatchValue(*inner, path, UnreadCounter::kIgnored);
    } else {
      AssignBelow(path, {.node = &cell, .origin = Origin::kBrokenCell});
    }
  }
  matches_[path] = {.node = &cell, .origin = Origin::kCell};
  return descends || node.requested;
}

void PathMatcher::Assign(int path, Match match) {
  if (matches_[path].node != nullptr) AssignBelow(path, {});
  matches_[path] = match;
}

void PathMatcher::AssignBelow(int path, Match match) {
  for (const int child : tree_[path].children) {
    matches_[child] = match;
    AssignBelow(child, match);
  }
}

}  // namespace podium::values
