#include "inputs/files/bytes/signature.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace podium::files {
namespace {

using namespace std::string_view_literals;

struct Foreign {
  std::string_view magic;
  std::string_view kind;
  std::string_view hint;
};

constexpr std::string_view kConvert = "export the data as JSON, CSV, xlsx or Parquet";
constexpr std::string_view kRepack = "unpack it, or compress it once with gzip or zstd";
constexpr std::string_view kLeaveOut = "narrow the source's `files` pattern";

constexpr auto kForeignKinds = std::to_array<Foreign>({
    {"\xd0\xcf\x11\xe0", "an old .xls workbook, or one with a password",
     "save it as .xlsx without a password, or as CSV"},
    {"\x1f\x8b", "compressed twice", kRepack},
    {"\x28\xb5\x2f\xfd", "compressed twice", kRepack},
    {"\xfd\x37zXZ", "compressed with xz", kRepack},
    {"BZh91AY&SY", "compressed with bzip2", kRepack},
    {"\x04\x22\x4d\x18", "compressed with lz4", kRepack},
    {"7z\xbc\xaf", "a 7z archive", kRepack},
    {"Obj\x01", "an Avro file", kConvert},
    {"ARROW1\0"sv, "an Arrow file", kConvert},
    {"SQLite format 3\0"sv, "a SQLite database", kConvert},
    {"%PDF-", "a PDF document", kConvert},
    {"\x89PNG", "an image", kLeaveOut},
    {"\xff\xd8\xff", "an image", kLeaveOut},
});

/// Controls other than white space and those that serve as delimiters.
bool IsBinary(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte < 0x1c && byte != 0x01 && (byte < '\t' || byte > '\r');
}

bool LooksBinary(std::string_view sample) {
  // Random bytes are 9% binary. A clean first line makes the rest a matter of single rows.
  const std::string_view head = sample.substr(0, 1024);
  const std::string_view first_line = head.substr(0, head.find_first_of("\r\n"));
  const auto is_unusual = [](char c) { return IsBinary(c) || (c & 0x80) != 0; };
  const auto binary = std::ranges::count_if(head, IsBinary);
  return binary >= 3 && binary * 33 > std::ssize(head) &&
         (first_line.size() < 2 || std::ranges::any_of(first_line, is_unusual));
}

}  // namespace

Result<Container> DetectContainer(std::string_view head) {
  // A Thrift field follows Parquet's magic, which tells it from a column named PAR1.
  if (head.starts_with("PAR1") && head.size() > 4 && IsBinary(head[4])) return Container::kParquet;
  if (head.starts_with("PK\x03\x04") || head.starts_with("PK\x05\x06")) return Container::kZip;
  for (const Foreign& foreign : kForeignKinds) {
    if (!head.starts_with(foreign.magic)) continue;
    return Fail(Code::kBadInput, Format("the file is {}", foreign.kind), std::string(foreign.hint));
  }
  return Container::kText;
}

Result<void> CheckIsPlainText(std::string_view sample) {
  const std::string start = ToLower(Trim(sample).substr(0, kSignatureBytes));
  if (start.starts_with("<?xml") || start.starts_with("<!doctype") || start.starts_with("<html")) {
    return Fail(Code::kBadInput, "the file is XML or HTML", std::string(kConvert));
  }
  if (LooksBinary(sample)) {
    return Fail(Code::kBadInput, "the file holds binary data, not JSON, CSV, xlsx or Parquet",
                "narrow the source's `files` pattern, or if it is text such as UTF-16, set "
                "`encoding` (for `init`, `--encoding`)");
  }
  return {};
}

}  // namespace podium::files
