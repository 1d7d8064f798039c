#include "inputs/files/text/encoding.h"

#include <array>

#include "base/text.h"

namespace podium::files {
namespace {

using namespace std::string_view_literals;

struct Bom {
  std::string_view bytes;
  std::string_view encoding;
};

constexpr auto kBoms = std::to_array<Bom>({{kUtf8Bom, kUtf8},
                                           {"\xff\xfe\0\0"sv, "utf-32le"},
                                           {"\0\0\xfe\xff"sv, "utf-32be"},
                                           {"\xff\xfe", "utf-16le"},
                                           {"\xfe\xff", "utf-16be"}});

}  // namespace

Encoding ChooseEncoding(std::string_view head, std::string_view setting) {
  for (const Bom& bom : kBoms) {
    if (head.starts_with(bom.bytes)) return {std::string(bom.encoding), bom.bytes.size()};
  }
  for (const Bom& bom : kBoms) {
    // The writer has not yet finished the mark.
    if (!head.empty() && bom.bytes.starts_with(head)) return {std::string(kUtf8), head.size()};
  }
  const std::string name = ToLower(setting);
  if (name.empty() || name == "utf8") return {std::string(kUtf8)};
  return {name == "utf-16" ? "utf-16le" : name};
}

}  // namespace podium::files
