#include "inputs/streams/batch_members.h"

#include "base/text.h"

namespace podium::streams {
namespace {

/// The place of the quote that ends the string opened at `start`, or past the end of `text`.
size_t EndOfString(std::string_view text, size_t start) {
  size_t place = start + 1;
  while (place < text.size() && text[place] != '"') place += text[place] == '\\' ? 2 : 1;
  return place;
}

/// What lies between the commas of the object or array that `text` starts with.
std::vector<std::string_view> SplitContainer(std::string_view text) {
  std::vector<std::string_view> parts;
  size_t start = 1;
  int depth = 0;
  for (size_t place = 0; place < text.size(); ++place) {
    const char letter = text[place];
    if (letter == '"') place = EndOfString(text, place);
    if (letter == '{' || letter == '[') ++depth;
    if (letter == '}' || letter == ']') --depth;
    if (depth > 1 || (depth == 1 && letter != ',')) continue;
    const std::string_view part = Trim(text.substr(start, place - start));
    if (!part.empty()) parts.push_back(part);
    if (depth == 0) return parts;
    start = place + 1;
  }
  return {};
}

}  // namespace

std::vector<std::string_view> SplitBatch(std::string_view body) {
  constexpr std::string_view kKey = R"("batch")";
  body = Trim(body);
  if (!body.starts_with('{')) return {};
  for (const std::string_view entry : SplitContainer(body)) {
    if (!entry.starts_with(kKey)) continue;
    const size_t value = entry.find_first_not_of(": \t\r\n", kKey.size());
    if (value != std::string_view::npos && entry[value] == '[') {
      return SplitContainer(entry.substr(value));
    }
  }
  return {};
}

}  // namespace podium::streams
