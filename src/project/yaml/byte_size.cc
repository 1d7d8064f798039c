#include "project/yaml/byte_size.h"

#include <array>
#include <charconv>

#include "base/text.h"
#include "project/yaml/fields.h"

namespace podium::project {
namespace {

constexpr auto kByteUnits = std::to_array<std::pair<std::string_view, double>>({
    {"b", 1},
    {"kb", 1e3},
    {"mb", 1e6},
    {"gb", 1e9},
    {"tb", 1e12},
    {"kib", 0x1p10},
    {"mib", 0x1p20},
    {"gib", 0x1p30},
    {"tib", 0x1p40},
});

}  // namespace

std::optional<int64_t> ParseBytes(std::string_view text) {
  double number = 0;
  const char* rest = std::from_chars(text.begin(), text.end(), number).ptr;
  const std::string written_unit = ToLower(Trim({rest, text.end()}));
  for (const auto& [unit, size] : kByteUnits) {
    const double bytes = number * size;
    if (written_unit == unit && bytes >= 1 && bytes < 0x1p62) return static_cast<int64_t>(bytes);
  }
  return {};
}

Result<int64_t> BytesOf(const Yaml& value) {
  if (const auto bytes = ParseBytes(PODIUM_TRY(TextOf(value)))) return *bytes;
  return WrongShape(value, "a size", "write it like `2GB` or `512MiB`");
}

}  // namespace podium::project
