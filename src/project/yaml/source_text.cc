#include "project/yaml/source_text.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/text.h"
#include "io/sql/sql_text.h"
#include "io/storage/disk.h"

namespace podium::project {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

Place Advance(const Place& start, std::string_view text, size_t offset) {
  return {start.file, start.line + sql::LinesBefore(text, offset)};
}

/// The first byte that is NUL or is not UTF-8.
size_t FindInvalidByte(std::string_view text) {
  const std::string escaped = EscapeInvalidUtf8(text);
  const size_t same = std::ranges::mismatch(text, escaped).in1 - text.begin();
  return std::min(text.find('\0'), same < text.size() ? same : kNowhere);
}

size_t FindClosingBrace(std::string_view text, size_t opening) {
  int depth = 0;
  for (size_t at = opening; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && --depth == 0) return at;
  }
  return kNowhere;
}

bool IsVariableName(std::string_view name) {
  const auto is_part = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && std::ranges::all_of(name, is_part);
}

/// `body` is what stands between the braces. As in a shell, a default also replaces an empty value.
Result<std::string> ValueOf(std::string_view body, const Place& place) {
  const size_t separator = body.find(":-");
  const std::string name(body.substr(0, separator));
  if (!IsVariableName(name)) {
    return Invalid(place, Format("`${{{}}}` is not a variable", Abbreviate(body, 40)),
                   "write `${NAME}` or `${NAME:-default}`, or `$${` for the text `${`");
  }
  const char* value = std::getenv(name.c_str());
  if (separator != kNowhere && (value == nullptr || *value == '\0')) {
    return ExpandVariables(body.substr(separator + 2), place);
  }
  if (value != nullptr) return value;
  return Invalid(place, Format("the environment variable `{}` is not set", name),
                 Format("set it, or give a default: `${{{}:-value}}`", name));
}

}  // namespace

Place PlaceIn(const Sql& sql, size_t offset) { return Advance(sql.place, sql.text, offset); }

Result<std::string> ReadSource(const std::string& folder, const std::string& file) {
  const Result<std::string> bytes = storage::ReadFile(folder + "/" + file);
  if (!bytes) return Invalid({file}, bytes.error().message, "make it a file that you can read");
  std::string_view text = *bytes;
  if (const size_t at = FindInvalidByte(text); at != kNowhere) {
    return Invalid(Advance({file}, text, at), "this is not UTF-8 text", "save the file as UTF-8");
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return ReplaceAll(text, "\r\n", "\n");
}

Result<std::string> ExpandVariables(std::string_view text, const Place& start) {
  std::string expanded;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at).starts_with("$${")) {
      expanded += "${";
      at += 2;
    } else if (text.substr(at).starts_with("${")) {
      const Place place = Advance(start, text, at);
      const size_t end = FindClosingBrace(text, at + 1);
      if (end == kNowhere) {
        return Invalid(place, "`${` has no closing `}`",
                       "close it, or write `$${` for the text `${`");
      }
      expanded += PODIUM_TRY(ValueOf(text.substr(at + 2, end - at - 2), place));
      at = end;
    } else {
      expanded += text[at];
    }
  }
  return expanded;
}

}  // namespace podium::project
