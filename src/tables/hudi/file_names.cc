#include "tables/hudi/file_names.h"

#include "base/text.h"
#include "tables/formats/common.h"

namespace podium::formats::hudi {

std::optional<FileName> ParseBaseFileName(std::string_view name) {
  constexpr std::string_view kExtension = ".parquet";
  if (!name.ends_with(kExtension) || name.starts_with('.')) return {};
  name.remove_suffix(kExtension.size());
  const std::vector<std::string> parts = Split(name, "_");
  if (parts.size() != 3 || !IsInstant(parts[2])) return {};
  return FileName{.file_id = parts[0], .instant = parts[2], .write_token = parts[1]};
}

std::optional<FileName> ParseLogFileName(std::string_view name) {
  if (!name.starts_with('.')) return {};
  const std::vector<std::string> words = Split(name.substr(1), ".");
  if (words.size() != 3 || words[1] != "log") return {};
  const std::vector<std::string> owner = Split(words[0], "_");
  const std::vector<std::string> place = Split(words[2], "_");
  if (owner.size() != 2 || !IsInstant(owner[1]) || place.empty()) return {};
  const std::optional<int64_t> version = ParseDigits(place[0]);
  if (!version) return {};
  return FileName{owner[0], owner[1], *version, place.size() > 1 ? place[1] : ""};
}

bool IsInstant(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::optional<Micros> ParseInstant(std::string_view text) {
  if (text.size() != std::string_view("yyyyMMddHHmmssSSS").size()) return {};
  return ParseIsoInstant(Format("{}-{}-{}T{}:{}:{}.{}", text.substr(0, 4), text.substr(4, 2),
                                text.substr(6, 2), text.substr(8, 2), text.substr(10, 2),
                                text.substr(12, 2), text.substr(14)));
}

}  // namespace podium::formats::hudi
