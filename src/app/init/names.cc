#include "app/init/names.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace podium::init {
namespace {

constexpr size_t kMaxTableNameBytes = 60;

bool IsUpper(char c) { return c >= 'A' && c <= 'Z'; }
bool IsLower(char c) { return c >= 'a' && c <= 'z'; }

/// The length of a leading character from the blocks of signs and punctuation; else 0.
size_t SymbolLength(std::string_view text) {
  if (text.starts_with('\xC2')) return 2;
  if (text.starts_with('\xE2')) return 3;
  const auto c = static_cast<unsigned char>(text.front());
  return c < 0x80 && std::isalnum(c) == 0 ? 1 : 0;
}

/// At the `I` of `userId`, and the `S` of `HTTPStatus`.
bool StartsWord(std::string_view text, size_t at) {
  if (at == 0 || !IsUpper(text[at])) return false;
  const bool lower_follows = at + 1 < text.size() && IsLower(text[at + 1]);
  return IsLower(text[at - 1]) ||
         (lower_follows && (IsUpper(text[at - 1]) || IsDigit(text[at - 1])));
}

std::string_view LastWord(std::string_view name) { return name.substr(name.rfind('_') + 1); }

}  // namespace

std::string SnakeCase(std::string_view text) {
  std::string name;
  bool separated = false;
  for (size_t at = 0; at < text.size();) {
    if (const size_t length = SymbolLength(text.substr(at))) {
      separated = true;
      at += length;
      continue;
    }
    if ((separated || StartsWord(text, at)) && !name.empty()) name += '_';
    name += text[at++];
    separated = false;
  }
  return ToLower(name);
}

std::string TableNameFor(std::string_view file_name) {
  std::string stem(file_name.substr(0, file_name.find('.', 1)).substr(0, kMaxTableNameBytes));
  std::erase_if(stem, [](unsigned char c) { return c >= 0x80; });
  std::string name = SnakeCase(stem);
  if (name.empty()) return "data";
  return IsDigit(name.front()) ? "data_" + name : name;
}

bool NamesId(std::string_view name) {
  return HasWord(LastWord(name), "id uuid guid key no number code sku");
}

bool NamesMoney(std::string_view name) {
  return HasWord(name,
                 "price amount cost revenue total subtotal fee tax salary balance sales profit "
                 "spend paid usd eur gbp") &&
         !HasWord(name, "count quantity qty rate cents") && !NamesId(name);
}

bool NamesTime(std::string_view name) {
  return HasWord(name, "time timestamp tstamp ts date datetime epoch") ||
         HasWord(LastWord(name), "at created updated day");
}

bool HasWord(std::string_view name, std::string_view words) {
  const std::vector<std::string> wanted = Split(words, " ");
  return std::ranges::any_of(Split(name, "_"), [&](const std::string& word) {
    return std::ranges::contains(wanted, word);
  });
}

}  // namespace podium::init
