#include "inputs/files/json/json_cursor.h"

#include "base/text.h"
#include "inputs/files/json/value_scanner.h"
#include "inputs/files/text/lines.h"

namespace podium::files {
namespace {

std::optional<size_t> ValueSize(std::string_view text, bool top_level) {
  if (OpensValue(text[0]) && !(top_level && text[0] == '"')) {
    return ValueScanner(top_level).Scan(text);
  }
  const size_t end = text.find_first_of(top_level ? "\r\n" : ",]}\r\n", 1);
  return end == std::string_view::npos ? std::nullopt : std::optional(end);
}

}  // namespace

Result<std::optional<char>> JsonCursor::Peek(std::string_view separators) {
  while (true) {
    const std::string_view text = buffer_.text();
    size_t size = 0;
    while (size < text.size() &&
           (IsBlank(text.substr(size, 1)) || separators.contains(text[size]))) {
      ++size;
    }
    Consume(size);
    const std::string_view rest = text.substr(size);
    if (rest.size() < kUtf8Bom.size() && !buffer_.at_end()) {
      PODIUM_TRY(buffer_.Fill(line_));
    } else if (rest.starts_with(kUtf8Bom)) {
      Consume(kUtf8Bom.size());
    } else {
      return rest.empty() ? std::nullopt : std::optional(rest[0]);
    }
  }
}

Result<JsonCursor::Value> JsonCursor::TakeValue(bool top_level) {
  while (true) {
    const std::string_view text = buffer_.text();
    const std::optional<size_t> end = ValueSize(text, top_level);
    const size_t size = end.value_or(text.size());
    if (size == text.size() && !buffer_.at_end()) {
      PODIUM_TRY(buffer_.Fill(line_));
      continue;
    }
    Consume(size);
    return Value{.text = Trim(text.substr(0, size)),
                 .open = size == text.size(),
                 .unclosed = !end && OpensValue(text[0])};
  }
}

Result<void> JsonCursor::SkipValue() {
  if (!OpensValue(buffer_.text()[0])) return TakeValue(false).transform([](const Value&) {});
  ValueScanner scanner;
  while (true) {
    const std::optional<size_t> end = scanner.Scan(buffer_.text());
    Consume(end.value_or(buffer_.text().size()));
    if (end || buffer_.at_end()) return {};
    PODIUM_TRY(buffer_.Fill(line_));
  }
}

void JsonCursor::Consume(size_t count) {
  if (count == 0) return;
  const std::string_view passed = buffer_.text().substr(0, count);
  line_ += CountLineBreaks(passed) - (after_cr_ && passed.starts_with('\n') ? 1 : 0);
  after_cr_ = passed.ends_with('\r');
  buffer_.Consume(count);
}

}  // namespace podium::files
