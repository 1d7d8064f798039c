#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "hudi_records.h"
#include "support/expect.h"
#include "tables/hudi/avro_values.h"
#include "tables/iceberg/avro/container.h"
#include "tables/iceberg/avro/encoder.h"

namespace podium::formats::hudi {
namespace {

using testing::Must;
using testing::MustFail;

TEST(HudiValues, ANumberThatItsColumnCannotHoldIsAnError) {
  const auto engine = Must(sql::Engine::Open());
  const auto load = [&](std::string_view base, std::string_view logical, int64_t number) {
    iceberg::avro::Encoder value;
    value.Long(number);
    const std::string type = Format(R"({{"type":"{}","logicalType":"{}"}})", base, logical);
    const Result<std::string> text = LoadValue(*engine, type, value.bytes());
    return text ? *text : text.error().message;
  };
  const auto is_refused = ::testing::StartsWith("a value is out of range");
  EXPECT_EQ(load("int", "", INT32_MIN), "-2147483648");
  EXPECT_EQ(load("int", "time-millis", 86'399'999), "23:59:59.999");
  EXPECT_THAT(load("int", "", int64_t{INT32_MAX} + 1), is_refused);
  EXPECT_THAT(load("int", "date", int64_t{1} << 32), is_refused);
  EXPECT_THAT(load("int", "time-millis", -1), is_refused);
  EXPECT_THAT(load("long", "time-micros", int64_t{1} << 62), is_refused);
  EXPECT_THAT(load("long", "timestamp-millis", int64_t{1} << 62), is_refused);
}

TEST(HudiValues, ASmallCommitCannotExpandWithoutBound) {
  const std::string schema = R"({"type":"record","fields":[{"name":"a","type":"null"}]})";
  const auto container =
      Must(iceberg::avro::ReadContainer(iceberg::avro::WriteContainer(schema, {}, 1000, "")));
  std::string json((256 << 20) - 100, ' ');
  const Error error = MustFail(container.ForEach(
      [&](auto& decoder, const auto& type) { AppendAvroAsJson(json, decoder, type); }));
  EXPECT_EQ(error.message, "it holds more than 256 MiB");
  EXPECT_LT(json.size(), (256 << 20) + 100);
}

}  // namespace
}  // namespace podium::formats::hudi
