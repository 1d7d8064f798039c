// The blocks of a Hudi log file. hudi_value_fuzzer.cc reads the records in them.

#include "base/text.h"
#include "tables/hudi/log_file.h"
#include "tables/iceberg/avro/encoder.h"
#include "tables/iceberg/bytes.h"
#include "target.h"

namespace podium::fuzz {
namespace {

using namespace formats::hudi;

std::string Int(size_t number) { return iceberg::ToLittleEndian(std::byteswap<uint32_t>(number)); }
std::string Long(size_t number) { return iceberg::ToLittleEndian(std::byteswap(number)); }
std::string Sized(const std::string& bytes) { return Int(bytes.size()) + bytes; }

/// The header's keys count from 0: the instant, a command's target, the schema.
std::string BlockOf(int type, const std::vector<std::string>& header, const std::string& content) {
  std::string body = Int(1) + Int(type) + Int(header.size());
  for (size_t key = 0; key < header.size(); ++key) body += Int(key) + Sized(header[key]);
  body += Long(content.size()) + content + Int(0);
  return Format("#HUDI#{}{}{}", Long(body.size() + 8), body, Long(body.size() + 14));
}

std::string Deletes(int ordering_branch, std::string_view ordering) {
  iceberg::avro::Encoder out;
  out.Items(std::vector{"a", "b"}, [&](const char* key) {
    out.Optional(true);
    out.Bytes(key);
    out.Optional(false);
    out.Long(ordering_branch);
    out.Fixed(ordering);
  });
  return BlockOf(1, {"11"}, Int(3) + Sized(out.bytes()));
}

}  // namespace

std::vector<std::string> Seeds() {
  const std::string records =
      BlockOf(3, {"11", "", "{}"}, Int(3) + Int(2) + Sized("a") + Sized("bc"));
  const std::string torn = BlockOf(5, {"12"}, "PAR1").substr(0, 45);
  return {records + BlockOf(0, {"13", "11"}, ""),
          torn + records,
          BlockOf(5, {"11"}, "PAR1"),
          Deletes(3, "\2"),
          Deletes(5, "12345678"),
          Deletes(7, "\2a"),
          Deletes(9, "\4ab")};
}

void Try(std::string_view input) {
  const Timeline timeline{.completed = {{"11", {}}}, .begun = {"11", "12"}};
  std::vector<Block> blocks;
  if (!ReadLogFile(input, timeline, blocks)) return;
  for (const Block& block : blocks) PODIUM_CHECK(timeline.IsCommitted(block.instant));
}

}  // namespace podium::fuzz
