// A file of the collector's log, as it is and with its checksums put right. Offsets must rise.

#include "base/hash.h"
#include "inputs/streams/log_reader.h"
#include "tables/iceberg/bytes.h"
#include "target.h"

namespace podium::fuzz {
namespace {

using namespace streams;

constexpr const char* kStream = "http/a";

std::string WithRightChecksums(std::string bytes) {
  constexpr std::string_view kMarker = "\xF7PLF";
  for (size_t at = bytes.find(kMarker); at != std::string::npos && at + 16 <= bytes.size();
       at = bytes.find(kMarker, at + 1)) {
    const std::string_view rest = std::string_view(bytes).substr(at + 12);
    const std::string_view checked =
        rest.substr(0, size_t{4} + iceberg::FromLittleEndian<uint32_t>(rest));
    bytes.replace(at + 4, 8, iceberg::ToLittleEndian(Hash64(checked, Hash64(kStream))));
  }
  return bytes;
}

void Read(std::string_view bytes) {
  const MemoryFile file(bytes);
  const LogFile described{file.path(), {kStream, 0}};
  Reading reading;
  LogReader reader({&described, 1}, reading);
  int64_t last = -1;
  for (Record record; reader.Next(record).value_or(false); last = record.offset) {
    PODIUM_CHECK(record.offset > last && bytes.contains(record.data));
  }
}

}  // namespace

std::vector<std::string> Seeds() {
  std::string file;
  AppendFileHeader(file);
  AppendReceipt(file, kStream, 3);
  AppendFrame(file, kStream, 0, {1, {{"{}"}, {"{", "it is broken"}}});
  AppendFrame(file, kStream, 2, {2, {{R"({"a":1})"}}});
  AppendFrame(file, kStream, 3, {});
  PODIUM_CHECK(WithRightChecksums(file) == file);
  return {file};
}

void Try(std::string_view input) {
  Read(input);
  Read(WithRightChecksums(std::string(input)));
}

}  // namespace podium::fuzz
