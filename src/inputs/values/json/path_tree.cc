#include "inputs/values/json/path_tree.h"

#include <algorithm>

#include "inputs/values/scanner.h"

namespace podium::values {
namespace {

struct Segment {
  std::string_view name;
  bool bracketed = false;
};

/// `items[0].sku` and `items.0.sku` both give items, 0, sku.
std::vector<Segment> SplitPath(std::string_view path) {
  std::vector<Segment> segments;
  for (size_t start = 0; start <= path.size();) {
    std::string_view name = path.substr(start, path.find('.', start) - start);
    start += name.size() + 1;
    const auto first = std::ssize(segments);
    while (name.ends_with(']') && name.contains('[')) {
      const size_t open = name.rfind('[');
      const std::string_view index = name.substr(open + 1, name.size() - open - 2);
      if (open == 0 || index.empty() || !std::ranges::all_of(index, IsDigit)) break;
      segments.insert(segments.begin() + first, {.name = index, .bracketed = true});
      name = name.substr(0, open);
    }
    segments.insert(segments.begin() + first, {.name = name});
  }
  return segments;
}

int ArrayIndex(std::string_view segment) {
  Scanner scanner(segment);
  const std::optional<int> index = scanner.TakeInt(1, 9);
  return index && scanner.done() ? *index : PathTree::kAbsent;
}

/// Lowers the capitals of Latin-1, Greek and Cyrillic.
unsigned LowerLetter(unsigned code) {
  if (code >= 0x400 && code <= 0x40F) return code + 0x50;
  const bool is_capital = (code >= 0xC0 && code <= 0xDE && code != 0xD7) ||
                          (code >= 0x391 && code <= 0x3AB) || (code >= 0x410 && code <= 0x42F);
  return is_capital ? code + 0x20 : code;
}

/// The form in which headers are compared loosely. It views `buffer`.
std::string_view Fold(std::string_view header, std::string& buffer) {
  constexpr unsigned kNoBreakSpace = 0xA0;
  if (buffer.size() < header.size()) buffer.resize(header.size());
  char* out = buffer.data();
  for (size_t i = 0; i < header.size(); ++i) {
    const char c = header[i];
    if ((c & 0xE0) == 0xC0 && i + 1 < header.size()) {
      const unsigned code = LowerLetter(((c & 0x1F) << 6) | (header[++i] & 0x3F));
      if (code == kNoBreakSpace) continue;
      *out++ = static_cast<char>(0xC0 | (code >> 6));
      *out++ = static_cast<char>(0x80 | (code & 0x3F));
    } else if (!IsSpace(c) && c != '_' && c != '-') {
      *out++ = IsLetter(c) ? static_cast<char>(c | 0x20) : c;
    }
  }
  return {buffer.data(), out};
}

}  // namespace

int PathTree::Add(std::string_view path) {
  const std::vector<Segment> segments = SplitPath(path);
  std::vector<int> along = {kRoot};
  for (const Segment& segment : segments) {
    const int parent = along.back();
    if (segments_.Find(parent, segment.name) == kAbsent) {
      segments_.Add(parent, segment.name, nodes_.size());
      nodes_[parent].children.push_back(nodes_.size());
      nodes_.push_back({.index = ArrayIndex(segment.name)});
    }
    along.push_back(segments_.Find(parent, segment.name));
  }
  for (size_t first = 0; first < segments.size(); ++first) {
    std::string dotted;
    for (size_t last = first; last < segments.size(); ++last) {
      if (last > first) dotted += '.';
      dotted += segments[last].name;
      AddKey(along[first], dotted, along[last + 1]);
      if (segments[first].bracketed) continue;
      const char* end = segments[last].name.end() + (segments[last].bracketed ? 1 : 0);
      AddKey(along[first], {segments[first].name.begin(), end}, along[last + 1]);
    }
  }
  nodes_[along.back()].requested = true;
  return along.back();
}

void PathTree::AddKey(int from, std::string_view key, int to) {
  if (keys_.Find(from, key) != kAbsent) return;
  keys_.Add(from, key, to);
  const std::string_view folded = Fold(key, folded_);
  if (from != kRoot || folded.empty()) return;
  if (loose_headers_.Find(kRoot, folded) == kAbsent) {
    loose_headers_.Add(kRoot, folded, loose_targets_.size());
    loose_targets_.emplace_back();
  }
  loose_targets_[loose_headers_.Find(kRoot, folded)].push_back(to);
}

std::span<const int> PathTree::FollowLoosely(std::string_view header) {
  const int found = loose_headers_.Find(kRoot, Fold(header, folded_));
  if (found == kAbsent) return {};
  return loose_targets_[found];
}

}  // namespace podium::values
