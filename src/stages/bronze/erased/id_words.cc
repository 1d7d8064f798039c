#include "stages/bronze/erased/id_words.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <optional>

#include "base/text.h"

namespace podium::bronze {
namespace {

constexpr size_t kShortestDistinctiveId = 8;

/// A URL in JSON in a JSON string has three layers of escapes.
constexpr int kMostEscapeLayers = 3;

/// So that `u1` is no word of `u1-2` or `u1@x.org`, nor `42` one of `42.5` or `10:42`.
bool IsPartOfWord(std::string_view text, size_t at) {
  if (at >= text.size()) return false;
  const auto byte = static_cast<unsigned char>(text[at]);
  const auto is_digit = [&](size_t i) { return i < text.size() && IsDigit(text[i]); };
  if (byte == ':') return is_digit(at - 1) && is_digit(at + 1);
  if (byte == '.')
    return at + 1 < text.size() && std::isalnum(static_cast<unsigned char>(text[at + 1])) != 0;
  return byte >= 0x80 || std::isalnum(byte) != 0 || byte == '_' || byte == '-' || byte == '@';
}

/// `qty` for text that ends with `"qty": `, with or without an opening quote after it.
std::string_view KeyAtEnd(std::string_view text) {
  if (text.ends_with('"')) text.remove_suffix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  if (!text.ends_with("\":")) return {};
  text.remove_suffix(2);
  return text.substr(text.rfind('"') + 1);
}

/// The number that `digits` hexadecimal digits spell after `prefix`, which starts `text`.
std::optional<uint32_t> HexAfter(std::string_view text, std::string_view prefix, size_t digits) {
  if (!text.starts_with(prefix) || text.size() < prefix.size() + digits) return std::nullopt;
  const std::string_view hex = text.substr(prefix.size(), digits);
  uint32_t number = 0;
  if (std::from_chars(hex.begin(), hex.end(), number, 16).ptr != hex.end()) return std::nullopt;
  return number;
}

void AppendUtf8(std::string& out, uint32_t point) {
  if (point < 0x80) {
    out += static_cast<char>(point);
    return;
  }
  const int trailing = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  out += static_cast<char>((0xFF80U >> trailing) | (point >> (6 * trailing)));
  for (int i = trailing - 1; i >= 0; --i) {
    out += static_cast<char>(0x80U | ((point >> (6 * i)) & 0x3FU));
  }
}

/// Takes one layer of escapes off text that may be cut short anywhere.
std::string Unescape(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    size_t length = 1;
    if (std::optional<uint32_t> point = HexAfter(text, "\\u", 4)) {
      length = 6;
      const std::optional<uint32_t> low = HexAfter(text.substr(length), "\\u", 4);
      if (*point >> 10 == 0x36 && low && *low >> 10 == 0x37) {
        point = 0x10000 + ((*point & 0x3FFU) << 10) + (*low & 0x3FFU);
        length = 12;
      }
      AppendUtf8(plain, *point);
    } else if (const std::optional<uint32_t> byte = HexAfter(text, "%", 2)) {
      plain += static_cast<char>(*byte);
      length = 3;
    } else if (text.size() > 1 && text[0] == '\\') {
      plain += std::string_view("bfnrt").contains(text[1]) ? ' ' : text[1];
      length = 2;
    } else {
      plain += text[0];
    }
    text.remove_prefix(length);
  }
  return plain;
}

bool HasWordAsWritten(std::string_view text, const std::set<size_t>& lengths,
                      const WordTest& test) {
  for (size_t start = 0; start < text.size(); ++start) {
    if (start > 0 && IsPartOfWord(text, start - 1)) continue;
    for (const size_t length : lengths) {
      if (start + length > text.size() || IsPartOfWord(text, start + length)) continue;
      if (test({text.substr(start, length), KeyAtEnd(text.substr(0, start)), text})) return true;
    }
  }
  return false;
}

std::string_view LastKey(std::string_view path) { return path.substr(path.rfind('.') + 1); }

std::string AsJsonKey(std::string_view key) { return Format("\"{}\":", key); }

}  // namespace

bool IsNumber(std::string_view id) {
  return id.find_first_not_of("-0123456789") == std::string_view::npos;
}

bool IsDistinctive(std::string_view id) {
  return id.size() >= kShortestDistinctiveId && !IsNumber(id);
}

std::string_view WithoutZeroFraction(std::string_view id) {
  const size_t point = id.find_last_not_of('0');
  const bool has_one = point != std::string_view::npos && point > 0 && point + 1 < id.size() &&
                       id[point] == '.' && IsNumber(id.substr(0, point));
  return has_one ? id.substr(0, point) : id;
}

bool HasWord(std::string_view text, const std::set<size_t>& lengths, const WordTest& test) {
  if (lengths.empty()) return false;
  std::string plain;
  for (int layer = 0; !HasWordAsWritten(text, lengths, test); ++layer) {
    if (layer == kMostEscapeLayers || text.find_first_of("\\%") == std::string_view::npos) {
      return false;
    }
    plain = Unescape(text);
    text = plain;
  }
  return true;
}

bool IsUserOfLine(const Word& id, const std::vector<std::string>& paths) {
  if (IsDistinctive(id.text)) return true;
  const std::string key = AsJsonKey(id.key);
  if (id.text.end() == id.line.end() || id.line.find(key) != id.line.rfind(key)) return false;
  const std::string_view before(id.line.begin(), id.text.begin());
  const auto is_before = [&](const std::string& part) { return before.contains(part + '"'); };
  return std::ranges::any_of(paths, [&](const std::string& path) {
    return LastKey(path) == id.key && std::ranges::all_of(Split(path, "."), is_before);
  });
}

bool MayBeUserOfLine(const Word& id, const std::vector<std::string>& paths) {
  return id.key.empty() ? !ShowsUser(id.line, paths)
                        : std::ranges::contains(paths, LastKey(id.key), LastKey);
}

bool ShowsUser(std::string_view line, const std::vector<std::string>& paths) {
  return std::ranges::any_of(paths, [&](const std::string& path) {
    return line.find(',', line.find(AsJsonKey(LastKey(path)))) != std::string_view::npos;
  });
}

}  // namespace podium::bronze
