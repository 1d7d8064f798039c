#include "stages/bronze/erased/id_words.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "inputs/values/json/json.h"
#include "io/http/percent.h"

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

/// Takes one layer of JSON's and URLs' escapes off text that may be cut short anywhere.
std::string Unescape(std::string_view text) {
  thread_local values::JsonParser parser;
  std::string plain;
  for (size_t at = 0, end = 0; at < text.size(); at = std::min(end, text.size())) {
    // A character may take two `\u` escapes, so they are read together.
    while (text.substr(end).starts_with("\\u") && end + 6 <= text.size()) end += 6;
    if (end == at) end += text[at] == '\\' ? 2 : 1;
    const std::string_view part = text.substr(at, end - at);
    const std::string quoted = part[0] == '\\' ? Format("\"{}\"", part) : "";
    const values::JsonNode* escape = quoted.empty() ? nullptr : parser.Parse(quoted);
    plain += escape != nullptr ? escape->text : part;
  }
  return http::PercentDecode(plain);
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
