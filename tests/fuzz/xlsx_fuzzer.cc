// A workbook's parts, which NULs separate. They are zipped here, so that mutations reach the XML.

#include "base/text.h"
#include "target.h"
#include "unit/inputs/files/files.h"

namespace podium::fuzz {
namespace {

using namespace files;

constexpr std::string_view kSeparator("\0", 1);

}  // namespace

std::vector<std::string> Seeds() {
  const Parts parts = WorkbookParts(
      R"(<row r="2"><c r="A2" t="s"><v>0</v></c><c t="s"><v>1</v></c><c t="str"><v>c</v></c></row>)"
      R"(<row><c s="1"><v>45000</v></c><c s="2"><v>59.5</v></c><c s="4"><v>1.25</v></c></row>)"
      R"(<row><c s="5"><v>7</v></c><c><v>-1.5E-7</v></c><c t="b"><v>1</v></c><c><f>A1</f></c>)"
      R"(<c r="AB4" t="inlineStr"><is><t>a_x000D_</t></is></c></row>)",
      "<si><t>a</t></si><si><r><t>b</t></r><rPh><t>x</t></rPh></si>", R"(date1904="0")");
  // The first seed is the sheet alone, which mutations then cannot miss.
  std::vector<std::string> seeds;
  std::vector<std::string> texts;
  for (const auto& [name, text] : parts) {
    texts.push_back(text);
    seeds.push_back(Join(texts, kSeparator));
  }
  return seeds;
}

void Try(std::string_view input) {
  Parts parts = WorkbookParts("", "<si><t>a</t></si><si><t>b</t></si>");
  const std::vector<std::string> texts = Split(input, kSeparator);
  for (size_t i = 0; i < std::min(parts.size(), texts.size()); ++i) parts[i].second = texts[i];
  for (const KeptRecord& record : TryRead(Zip(parts)).value_or(Contents()).records) {
    PODIUM_CHECK(IsUtf8(record.data));
  }
}

}  // namespace podium::fuzz
