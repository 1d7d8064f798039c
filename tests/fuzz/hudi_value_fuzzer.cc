// An Avro type, a line break and a value, which go from a Hudi log block into DuckDB's vectors.

#include "base/text.h"
#include "target.h"
#include "unit/tables/hudi/hudi_records.h"

namespace podium::fuzz {

std::vector<std::string> Seeds() {
  using namespace std::string_literals;
  const auto seed = [](const std::string& type, const std::string& value) {
    return type + "\n" + value;
  };
  return {
      seed(R"(["null","string"])", "\2\4ab"),
      seed(R"({"type":"array","items":["null","double"]})", "\4\0\2________\0"s),
      seed(R"({"type":"map","values":{"type":"array","items":"int"}})", "\2\2k\4\2\4\0\0"s),
      seed(R"({"type":"enum","symbols":["a","b"]})", "\2"),
      seed(R"({"type":"fixed","size":2,"logicalType":"decimal","precision":4,"scale":1})", "\1\1"),
      seed(R"({"type":"long","logicalType":"time-micros"})", "\x80\x80\x80\1"),
      seed(R"({"type":"long","logicalType":"timestamp-millis"})", "\x80\x80\x80\1"),
      seed(R"({"type":"int","logicalType":"date"})", "\x80\1"),
      seed(
          R"(["null",{"type":"record","fields":[{"name":"a","type":"bytes"},{"name":"b","type":"boolean"}]}])",
          "\2\2x\1")};
}

void Try(std::string_view input) {
  // An engine keeps every source that it was given.
  constexpr int kInputsPerEngine = 500;
  static int inputs = 0;
  static std::unique_ptr<sql::Engine> engine;
  if (inputs++ % kInputsPerEngine == 0) engine = sql::Engine::Open().value();

  const size_t end = input.find('\n');
  if (end == std::string_view::npos) return;
  const auto text = formats::hudi::LoadValue(*engine, input.substr(0, end), input.substr(end + 1));
  PODIUM_CHECK(IsUtf8(text.value_or("")));
}

}  // namespace podium::fuzz
