// Day counts and instants are from Python's datetime.

#include <gtest/gtest.h>

#include <initializer_list>
#include <limits>
#include <utility>

#include "base/decimal.h"
#include "base/hash.h"
#include "base/pool.h"
#include "base/random.h"
#include "base/result.h"
#include "base/text.h"
#include "base/time.h"

namespace podium {
namespace {

using Words = std::vector<std::string>;

TEST(Time, CountsDays) {
  for (const auto& [text, days] :
       std::initializer_list<std::pair<const char*, int>>{{"0001-01-01", -719162},
                                                          {"1900-03-01", -25508},
                                                          {"2000-02-29", 11016},
                                                          {"2024-12-31", 20088},
                                                          {"9999-12-31", 2932896}}) {
    EXPECT_EQ(FormatDate(days), text);
    EXPECT_EQ(ParseIsoInstant(text), days * kDay);
  }
  for (int days = -146'097; days < 146'097; ++days) {
    ASSERT_EQ(DaysFromCivil(CivilFromDays(days)), days);
  }
}

TEST(Time, ReadsIsoInstants) {
  constexpr Micros kInstant = 1'777'627'800'000'000;
  bool has_zone = false;
  for (const char* text :
       {"2026-05-01T09:30Z", "2026-05-01 11:30:00+02", "2026-05-01T04:00-0530"}) {
    EXPECT_EQ(ParseIsoInstant(text, &has_zone), kInstant) << text;
    EXPECT_TRUE(has_zone);
  }
  EXPECT_EQ(ParseIsoInstant("2026-05-01T09:30:00.1234569", &has_zone), kInstant + 123'456);
  EXPECT_FALSE(has_zone);
  for (const char* text : {"", "1900-02-29", "2026-13-01", "2026-05-01T", "2026-05-01T24:00",
                           "2026-05-01T09:30:00.", "2026-05-01T09:30+02:", "2026-05-01T09:30Zx"}) {
    EXPECT_EQ(ParseIsoInstant(text), std::nullopt) << text;
  }
}

TEST(Time, WritesInstants) {
  EXPECT_EQ(FormatInstant(0), "1970-01-01T00:00:00Z");
  EXPECT_EQ(FormatInstant(1'500'000), "1970-01-01T00:00:01.500Z");
  EXPECT_EQ(FormatInstant(-1), "1969-12-31T23:59:59.999999Z");
}

TEST(Time, ReadsDurations) {
  EXPECT_EQ(ParseDuration("90s"), 90'000'000);
  EXPECT_EQ(ParseDuration("2w"), 1'209'600'000'000);
  for (const char* text : {"", "d", "7", "-1d", "1.5h", "1y", "99999999999999w"}) {
    EXPECT_EQ(ParseDuration(text), std::nullopt) << text;
  }
}

TEST(Text, SplitsAndJoins) {
  EXPECT_EQ(Split("a::::b", "::"), (Words{"a", "", "b"}));
  EXPECT_EQ(Split("", ","), Words{""});
  EXPECT_EQ(ReplaceAll("a'b'", "'", "''"), "a''b''");
  EXPECT_EQ(Trim("\t a b\r\n"), "a b");
  EXPECT_EQ(ToLower("AÉz"), "aÉz");
}

TEST(Text, SuggestsOnlyNearWords) {
  const Words keys = {"columns", "key", "order_by"};
  EXPECT_EQ(DidYouMean("colums", keys), "did you mean `columns`?");
  EXPECT_EQ(DidYouMean("KYE", keys), "did you mean `key`?");
  EXPECT_EQ(DidYouMean("partition", keys), "");
}

TEST(Text, IsWrittenForPeople) {
  EXPECT_EQ(Abbreviate("aéb", 2), "a…");
  EXPECT_EQ(Abbreviate("aéb", 4), "aéb");
  EXPECT_EQ(WithThousands(-123456), "-123,456");
  EXPECT_EQ(WithThousands(std::numeric_limits<int64_t>::min()), "-9,223,372,036,854,775,808");
  EXPECT_EQ(Counted(1, "row") + ", " + Counted(2000, "row"), "1 row, 2,000 rows");
  EXPECT_EQ(HumanBytes(999), "999 B");
  EXPECT_EQ(HumanBytes(999'999), "1.0 MB");
}

TEST(Text, EscapesJson) {
  std::string json;
  AppendJsonString(json, "é\"\\\n\x01");
  EXPECT_EQ(json, R"("é\"\\\n\u0001")");
}

TEST(Decimal, PlacesThePoint) {
  EXPECT_EQ(FormatDecimal(1250, 2), "12.50");
  EXPECT_EQ(FormatDecimal(-5, 3), "-0.005");
  EXPECT_EQ(FormatDecimal(0, 0), "0");
  EXPECT_EQ(FormatDecimal(Int128{1} << 100, 0), "1267650600228229401496703205376");
}

TEST(Hash, IsXxh3) {
  EXPECT_EQ(HashHex(""), "2d06800538d394c2");  // xxHash's own test vector.
  EXPECT_NE(Hash64("a", 1), Hash64("a", 2));
}

TEST(Random, MakesVersion4Uuids) {
  const std::string uuid = RandomUuid();
  ASSERT_EQ(uuid.size(), 36);
  EXPECT_EQ(uuid.substr(13, 2), "-4");
  EXPECT_TRUE(std::string_view("89ab").contains(uuid[19]));
  EXPECT_NE(uuid, RandomUuid());
}

TEST(Pool, LendsEachObjectOnceAtATime) {
  Pool<int> pool([] { return std::make_unique<int>(); });
  const auto held = pool.Borrow();
  auto loan = pool.Borrow();
  const int* returned = loan.get();
  loan.reset();
  EXPECT_NE(returned, held.get());
  EXPECT_EQ(pool.Borrow().get(), returned);
}

TEST(Result, PassesErrorsUp) {
  const auto twice = [](Result<int> input) -> Result<int> { return 2 * PODIUM_TRY(input); };
  EXPECT_EQ(twice(4).value(), 8);
  const Error error = twice(Within("x.csv", Fail(Code::kIo, "gone", "retry").error())).error();
  EXPECT_EQ(error.code, Code::kIo);
  EXPECT_EQ(error.message, "x.csv: gone");
  EXPECT_EQ(error.hint, "retry");
}

}  // namespace
}  // namespace podium
