#include "records/text/encoding.h"

#include <array>

#include "base/text.h"

namespace podium::records {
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

/// Whether `head` is UTF-16 with the high byte of each unit at offset `high`: most of its
/// characters, or else most of its line breaks, are an ASCII byte beside a zero.
bool LooksLikeUtf16(std::string_view head, size_t high) {
  size_t ascii = 0;
  size_t swapped_ascii = 0;
  size_t whole_breaks = 0;
  size_t other_breaks = 0;
  for (size_t i = 0; i + 1 < head.size(); i += 2) {
    const char high_byte = head[i + high];
    const char low_byte = head[i + 1 - high];
    ascii += high_byte == 0 && low_byte != 0 ? 1 : 0;
    swapped_ascii += high_byte != 0 && low_byte == 0 ? 1 : 0;
    if (low_byte == '\n' || high_byte == '\n') ++(high_byte == 0 ? whole_breaks : other_breaks);
  }
  return ascii > 4 * swapped_ascii && (ascii * 4 > head.size() || whole_breaks > other_breaks);
}

}  // namespace

Encoding DetectEncoding(std::string_view head, std::string_view setting) {
  for (const Bom& bom : kBoms) {
    if (head.starts_with(bom.bytes)) return {std::string(bom.encoding), bom.bytes.size()};
  }
  for (const Bom& bom : kBoms) {
    // The writer has not yet finished the mark.
    if (!head.empty() && bom.bytes.starts_with(head)) return {std::string(kUtf8), head.size()};
  }
  const std::string name = ToLower(setting);
  if (name == "utf8") return {std::string(kUtf8)};
  if (!name.empty() && name != "utf-16") return {name};
  if (LooksLikeUtf16(head, 0)) return {"utf-16be"};
  if (LooksLikeUtf16(head, 1) || name == "utf-16") return {"utf-16le"};
  return {};
}

}  // namespace podium::records
