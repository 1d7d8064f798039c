#include <gtest/gtest.h>

#include <cmath>

#include "base/time.h"
#include "fixtures.h"
#include "tables/iceberg/bounds.h"
#include "tables/iceberg/bytes.h"

namespace podium::iceberg {
namespace {

using enum Kind;

Type Of(Kind kind) { return {.kind = kind}; }
Type Decimal() { return {.kind = kDecimal, .precision = 9, .scale = 2}; }
Literal Long(int64_t value) { return value; }
Literal Text(const char* text) { return std::string(text); }
Literal Hex(std::string_view digits) { return *FromHex(digits); }
Literal At(std::string_view instant) { return *ParseIsoInstant(instant); }

Literal Apply(std::string_view transform, const Type& type, const Literal& value) {
  const Transform parsed = Must(Transform::Parse(transform));
  EXPECT_TRUE(parsed.Accepts(type));
  EXPECT_EQ(parsed.ToString(), transform);
  return parsed.Apply(type, value);
}

TEST(Transform, BucketsAsAppendixBOfTheSpecificationSays) {
  const std::vector<std::tuple<Type, Literal, int32_t>> cases = {
      {Of(kInt), Long(34), 2017239379},
      {Of(kLong), Long(34), 2017239379},
      {Decimal(), Int128{1420}, -500754589},
      {Of(kDate), Long(17486), -653330422},
      {Of(kTime), At("1970-01-01T22:31:08"), -662762989},
      {Of(kTimestamp), At("2017-11-16T22:31:08"), -2047944441},
      {Of(kTimestampTz), At("2017-11-16T14:31:08-08:00"), -2047944441},
      {Of(kString), Text("iceberg"), 1210000089},
      {Of(kUuid), Hex("f79c3e09677c4bbda4793f349cb785e7"), 1488055340},
      {{.kind = kFixed, .length = 4}, Hex("00010203"), -188683207},
      {Of(kBinary), Hex("00010203"), -188683207},
  };
  for (const auto& [type, value, hash] : cases) {
    SCOPED_TRACE(TypeName(type));
    EXPECT_TRUE(Apply("bucket[2147483647]", type, value) == Long(hash & 0x7fffffff));
    EXPECT_TRUE(Apply("bucket[100]", type, value) == Long((hash & 0x7fffffff) % 100));
  }
}

TEST(Transform, RoundsDown) {
  const Literal last_of_1969 = At("1969-12-31T23:59:59.999999");
  const std::vector<std::tuple<const char*, Type, Literal, Literal>> cases = {
      {"truncate[10]", Of(kInt), Long(1), Long(0)},
      {"truncate[10]", Of(kLong), Long(-1), Long(-10)},
      {"truncate[50]", Decimal(), Int128{1065}, Int128{1050}},
      {"truncate[3]", Of(kString), Text("iceberg"), Text("ice")},
      {"truncate[2]", Of(kString), Text("é😀x"), Text("é😀")},
      {"truncate[3]", Of(kBinary), Hex("0102830405"), Hex("010283")},
      {"year", Of(kDate), Long(17486), Long(47)},
      {"month", Of(kDate), Long(17486), Long(574)},
      {"day", Of(kTimestampTz), At("2017-11-16T22:31:08"), Long(17486)},
      {"hour", Of(kTimestampTz), At("2017-11-16T22:31:08"), Long(419686)},
      {"year", Of(kTimestamp), last_of_1969, Long(-1)},
      {"month", Of(kTimestamp), last_of_1969, Long(-1)},
      {"day", Of(kTimestamp), last_of_1969, Long(-1)},
      {"hour", Of(kTimestamp), last_of_1969, Long(-1)},
      {"void", Of(kLong), Long(5), {}},
      {"bucket[4]", Of(kLong), {}, {}},
  };
  for (const auto& [transform, type, value, expected] : cases) {
    EXPECT_TRUE(Apply(transform, type, value) == expected) << transform << " of " << TypeName(type);
  }
}

TEST(Transform, RefusesUnknownSpellings) {
  for (const char* text : {"", "zorder", "days", "bucket", "bucket[]", "bucket[0]", "bucket[-1]",
                           "bucket[4]x", "bucket[99999999999]", "day[1]"}) {
    EXPECT_EQ(MustFail(Transform::Parse(text)).code, Code::kUnsupported) << text;
  }
}

TEST(Bounds, UseTheSingleValueEncoding) {
  const std::vector<std::tuple<Type, Literal, const char*>> cases = {
      {Of(kBoolean), true, "01"},
      {Of(kInt), Long(-2), "FEFFFFFF"},
      {Of(kDate), Long(1000), "E8030000"},
      {Of(kTimestampTz), Long(400000), "801A060000000000"},
      {Of(kFloat), -4.5, "000090C0"},
      {Of(kDouble), 6.0, "0000000000001840"},
      {Decimal(), Int128{0}, "00"},
      {Decimal(), Int128{127}, "7F"},
      {Decimal(), Int128{128}, "0080"},
      {Decimal(), Int128{-128}, "80"},
      {Decimal(), Int128{-129}, "FF7F"},
      {Decimal(), -(Int128{1} << 100), "F0000000000000000000000000"},
      {Of(kString), Text("ABC"), "414243"},
  };
  for (const auto& [type, value, hex] : cases) {
    EXPECT_EQ(ToHex(EncodeLiteral(type, value)), hex);
    EXPECT_TRUE(Must(DecodeLiteral(type, *FromHex(hex))) == value) << hex;
  }
  EXPECT_TRUE(Must(DecodeLiteral(Of(kLong), *FromHex("FEFFFFFF"))) == Long(-2));
  EXPECT_TRUE(Must(DecodeLiteral(Of(kDouble), *FromHex("000090C0"))) == Literal(-4.5));
  EXPECT_EQ(MustFail(DecodeLiteral(Of(kLong), "abc")).code, Code::kCorrupt);
  EXPECT_EQ(MustFail(DecodeLiteral(Decimal(), "")).code, Code::kCorrupt);
}

/// The lower and the upper bound of a column that holds only `value`.
Strings BoundsOf(Kind kind, const Literal& value) {
  DataFile file;
  SetBounds(file, {.id = 1, .type = Of(kind)}, value, value);
  return {file.lower_bounds.contains(1) ? file.lower_bounds[1] : "none",
          file.upper_bounds.contains(1) ? file.upper_bounds[1] : "none"};
}

TEST(Bounds, AreShortenedOutwards) {
  const std::string head = "abcdefghijklmné";
  const std::vector<std::pair<std::string, std::string>> successors = {
      {"a", "b"},           {"\x7f", "\u0080"},   {"ÿ", "Ā"},
      {"\u0fff", "\u1000"}, {"\ud7ff", "\ue000"}, {"\uffff", "\U00010000"}};
  for (const auto& [last, next] : successors) {
    const std::string prefix = head + last;
    EXPECT_EQ(BoundsOf(kString, prefix), (Strings{prefix, prefix}));
    EXPECT_EQ(BoundsOf(kString, prefix + "z"), (Strings{prefix, head + next}));
  }
  EXPECT_EQ(BoundsOf(kString, head + "\U0010ffffz")[1], "abcdefghijklmnê");
  EXPECT_EQ(BoundsOf(kBinary, "a" + std::string(20, '\xff'))[1], "b");
  EXPECT_EQ(BoundsOf(kBinary, std::string(20, '\xff')), (Strings{std::string(16, '\xff'), "none"}));
}

TEST(Bounds, LeaveOutNanAndWidenZero) {
  EXPECT_EQ(BoundsOf(kDouble, std::nan("")), (Strings{"none", "none"}));
  EXPECT_EQ(BoundsOf(kLong, {}), (Strings{"none", "none"}));
  for (const double zero : {0.0, -0.0}) {
    EXPECT_EQ(BoundsOf(kFloat, zero), (Strings{*FromHex("00000080"), *FromHex("00000000")}));
  }
}

std::string FoldersOf(const std::string& name, const Type& type, const char* transform,
                      const Literal& value) {
  const TableMetadata table =
      Must(NewTable("t", {{.name = name, .type = type}}, std::vector{Term(name, transform)}));
  return PartitionFolders(table.DefaultSpec(), table.CurrentSchema(), {value});
}

TEST(PartitionFolders, ShowValuesInASafeAlphabet) {
  EXPECT_EQ(FoldersOf("t", Of(kTimestampTz), "day", Long(17486)), "t_day=2017-11-16/");
  EXPECT_EQ(FoldersOf("t", Of(kTimestampTz), "hour", Long(-1)), "t_hour=1969-12-31-23/");
  EXPECT_EQ(FoldersOf("t", Of(kDate), "month", Long(-1)), "t_month=1969-12/");
  EXPECT_EQ(FoldersOf("t", Of(kDate), "year", Long(47)), "t_year=2017/");
  EXPECT_EQ(FoldersOf("t", Of(kDate), "bucket[8]", Long(3)), "t_bucket=3/");
  EXPECT_EQ(FoldersOf("p", Decimal(), "truncate[5]", Int128{-1250}), "p_trunc=-12.50/");
  EXPECT_EQ(FoldersOf("s", Of(kString), "identity", {}), "s=null/");
  EXPECT_EQ(FoldersOf("../a b", Of(kString), "identity", Text("x/../%2F*?[{=é")),
            "_._a_b=x_.___2F_______/");
  EXPECT_EQ(FoldersOf("s", Of(kString), "identity", std::string(5000, 'x')),
            "s=" + std::string(64, 'x') + "/");
  EXPECT_EQ(PartitionFolders({}, {}, {}), "");
}

}  // namespace
}  // namespace podium::iceberg
