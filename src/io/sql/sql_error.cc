#include <nlohmann/json.hpp>

#include "base/text.h"
#include "io/sql/handles.h"

namespace podium::sql {

std::unexpected<Error> SqlError(const char* report, std::optional<size_t>* offset) {
  std::string text = report != nullptr ? report : "the query failed";
  std::string type;
  if (offset != nullptr) offset->reset();
  // A syntax error in a statement that is split off has this before its JSON.
  constexpr std::string_view kPrefix = "Parser Error: ";
  if (text.starts_with(kPrefix)) text.erase(0, kPrefix.size());
  if (const auto json = nlohmann::json::parse(text, nullptr, false); json.is_object()) {
    text = json.value("exception_message", text);
    type = json.value("exception_type", "");
    const std::string position = json.value("position", "");
    if (offset != nullptr && !position.empty())
      *offset = std::strtoull(position.c_str(), nullptr, 10);
  }
  text = text.substr(0, text.find("\n\nLINE "));

  // The first line gives the cause, and the rest gives candidates or advice.
  const size_t line_end = std::min(text.find('\n'), text.size());
  std::string hint = ReplaceAll(std::string(Trim(text.substr(line_end))), "\t", "  ");
  if (type == "Out of Memory") hint = "raise `memory_limit` in podium.yaml";
  if (text.contains("No space left on device")) hint = "free some disk space and run again";
  return Fail(Code::kSql, text.substr(0, line_end), Abbreviate(hint, 600));
}

}  // namespace podium::sql
