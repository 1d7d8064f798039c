// Epoch, zone, rounding and base64 results are from Python's datetime, zoneinfo, decimal and
// base64.

#include "values/cast.h"

#include <gmock/gmock.h>

#include <initializer_list>
#include <utility>

#include "cells.h"

namespace podium::values {
namespace {

using ::testing::HasSubstr;
using testing::Must;
using testing::MustFail;

struct Column {
  const char* type;
  const char* dialect = "jsonl";
  const char* format = "";
  const char* timezone = "";
  const char* split = "";

  [[nodiscard]] CastRule Rule() const { return {Type(type), format, timezone, split}; }
};

/// An input and its cell; or `!` and words from the reason why it fails.
using Cases = std::initializer_list<std::pair<const char*, const char*>>;

/// Inputs are JSON values, or a cell's text in a tabular dialect.
void Check(const Column& column, Cases cases) {
  const CastRule rule = column.Rule();
  const Dialect dialect = Dialect::Parse(column.dialect);
  Must(CheckCastRule(rule));
  Decoder decoder({{"v", {"v"}, rule}}, false);
  for (const auto& [input, expected] : cases) {
    SCOPED_TRACE(Format("{} to {} in {}", input, column.type, column.dialect));
    std::string value = dialect.tabular ? "" : input;
    if (dialect.tabular) AppendJsonString(value, input);
    const DecodedRecord& record = decoder.Decode("{\"v\":" + value + "}", dialect);
    const bool fails = expected[0] == '!';
    EXPECT_EQ(record.rule, fails ? "cast:v" : "") << record.reason;
    EXPECT_EQ(Show(record.cells[0], rule.type), fails ? "null" : expected);
    EXPECT_THAT(record.reason, HasSubstr(fails ? expected + 1 : ""));
  }
}

TEST(Cast, StringsAreNeverAltered) {
  Check({"string"}, {{R"(" 007 ")", "' 007 '"},
                     {R"("")", "''"},
                     {"null", "null"},
                     {"1.10", "'1.10'"},
                     {"123456789012345678901234567890", "'123456789012345678901234567890'"},
                     {"true", "'true'"},
                     {R"("a\n\"\u00e9\ud83d\ude00")", "'a\n\"é😀'"},
                     {R"("\ud83dx\udc00")", "'\uFFFDx\uFFFD'"},
                     {R"("\\ud83d")", R"('\ud83d')"},
                     {"{}", "!`json`"},
                     {"[1]", "!`json`"}});
  Check({"string", "csv"}, {{"", "null"}, {" ", "' '"}, {"null", "'null'"}});
}

TEST(Cast, Booleans) {
  Check({"boolean"}, {{"true", "1"},
                      {"false", "0"},
                      {"1", "1"},
                      {"0", "0"},
                      {"2", "!2 is not a boolean"},
                      {R"(" YES ")", "1"},
                      {R"("n")", "0"},
                      {R"("T")", "1"},
                      {R"("maybe")", "!"},
                      {R"(" ")", "null"}});
}

TEST(Cast, IntegersFailRatherThanChange) {
  Check({"long"}, {{"9223372036854775807", "9223372036854775807"},
                   {"-9223372036854775808", "-9223372036854775808"},
                   {"9223372036854775808", "!out of range"},
                   {"1.0", "1"},
                   {"1e3", "1000"},
                   {"1200e-2", "12"},
                   {"1.5", "!fraction"},
                   {"1e-999", "!fraction"},
                   {"1e99999999999999999999", "!out of range"},
                   {"0e99999999999999999999", "0"},
                   {"1.23457E+18", "1234570000000000000"},
                   {R"("\u00a0+42 ")", "42"},
                   {R"("007")", "7"},
                   {R"("")", "null"},
                   {R"("0x10")", "!"},
                   {"true", "!"},
                   {"[1]", "!"}});
  Check({"int"}, {{"2147483647", "2147483647"}, {"-2147483649", "!is not an int"}});
  Check({"long", "csv"},
        {{"1.23457E+18", "!spreadsheet"}, {"1e3", "1000"}, {"1.23456789012E+11", "123456789012"}});
}

TEST(Cast, FloatsRoundAndRefuseOverflow) {
  Check({"double"}, {{"0.1", "0.1"},
                     {"-2.5e-3", "-0.0025"},
                     {"0", "0"},
                     {"1e-999", "0"},
                     {"1.7976931348623157e308", "1.7976931348623157e+308"},
                     {"1e309", "!out of range"},
                     {"5e-324", "5e-324"},
                     {R"("NaN")", "!"},
                     {R"("Infinity")", "!"},
                     {R"("-inf")", "!"}});
  Check({"float"}, {{"0.1", "0.10000000149011612"}, {"1e39", "!out of range"}});
}

TEST(Cast, DecimalsRoundHalfAwayFromZero) {
  Check({"decimal(5,2)"}, {{"0.1", "0.10"},
                           {R"("12.50")", "12.50"},
                           {"1.005", "1.01"},
                           {"-1.005", "-1.01"},
                           {"1.0049999", "1.00"},
                           {"0.005", "0.01"},
                           {"-0.0005", "0.00"},
                           {"1.5e2", "150.00"},
                           {"999.994", "999.99"},
                           {"999.995", "!out of range"}});
  Check({"decimal(38,0)"},
        {{"99999999999999999999999999999999999999", "99999999999999999999999999999999999999"},
         {"99999999999999999999999999999999999999.5", "!out of range"},
         {"1e38", "!out of range"}});
}

TEST(Cast, NumbersAsPeopleWriteThem) {
  Check({"decimal(12,3)", "csv"}, {{"1,234.5", "1234.500"},
                                   {"1.234,5", "1234.500"},
                                   {"1,234,567", "1234567.000"},
                                   {"1.234.567", "1234567.000"},
                                   {"1 234,5", "1234.500"},
                                   {"1\u00A0234", "1234.000"},
                                   {"1'234.5", "1234.500"},
                                   {"12,5", "12.500"},
                                   {".5", "0.500"},
                                   {"0,125", "0.125"},
                                   {"1234.567", "1234.567"},
                                   {"−5", "-5.000"},
                                   {"($1,200.50)", "-1200.500"},
                                   {"-$5", "-5.000"},
                                   {"£-5", "-5.000"},
                                   {"12,50 €", "12.500"},
                                   {"1.234", "!`decimal: point`"},
                                   {"1,234", "!`decimal: comma`"},
                                   {"1,23,4", "!"},
                                   {"12 34", "!"},
                                   {"1,234 567", "!"},
                                   {"(-5)", "!"},
                                   {"(5", "!"},
                                   {"$5€", "!"},
                                   {"5%", "!"},
                                   {"-", "!"},
                                   {"1e", "!"}});
  Check({"decimal(12,3)", "csv decimal=point"},
        {{"1.234", "1.234"}, {"1,234", "1234.000"}, {"12,5", "!`decimal: comma`"}, {"0,125", "!"}});
  Check({"decimal(12,3)", "csv decimal=comma"},
        {{"1.234", "1234.000"}, {"1,234", "1.234"}, {"12.5", "!`decimal: point`"}});
  Check({"decimal(12,3)"}, {{R"("1.234")", "1.234"}, {R"("1,234")", "!`decimal: point`"}});
  Check({"decimal(12,3)", "jsonl decimal=comma"}, {{"1.234", "1.234"}, {R"("1.234")", "1234.000"}});
}

TEST(Cast, Base64Decimals) {
  Check({.type = "decimal(8,2)", .format = "base64"}, {{R"("EtaH")", "12345.67"},
                                                       {R"("+x4=")", "-12.50"},
                                                       {R"("gA==")", "-1.28"},
                                                       {R"("/w==")", "-0.01"},
                                                       {R"("AA==")", "0.00"},
                                                       {R"({"scale":4,"value":"EtaH"})", "123.46"},
                                                       {"12.5", "12.50"},
                                                       {R"("FJqkSQ==")", "!range"},
                                                       {R"("12.5")", "!base64"},
                                                       {R"({"value":"EtaH"})", "!"}});
  Check({.type = "decimal(20,0)", .format = "base64"},
        {{R"("AP//////////")", "18446744073709551615"}});
  Check({"decimal(8,2)"}, {{R"("EtaH")", "!`format: base64`"},
                           {R"({"scale":4,"value":"EtaH"})", "!`format: base64`"}});
}

TEST(Cast, SpellingsOfOneInstant) {
  for (const char* text : {"2024-12-25T08:26:00Z",
                           " 2024-12-25 08:26 ",
                           "2024-12-25T10:26:00.0000009+02:00",
                           "20241225T082600Z",
                           "20241225T0326-05",
                           "20241225082600",
                           "2024-12-25 08:26:00 UTC",
                           "2024-12-25 08:26:00 +0000",
                           "2024-12-25 08:26:00 +0000 UTC",
                           "2024-12-25T09:26+01:00[Europe/Paris]",
                           "Wed, 25 Dec 2024 09:26:00 +0100 (CET)",
                           "25 Dec 24 03:26 EST",
                           "Wed Dec 25 08:26:00 2024",
                           "Wed Dec 25 08:26:00 +0000 2024",
                           "Wed Dec 25 2024 09:26:00 GMT+0100 (CET)",
                           "25/Dec/2024:08:26:00 +0000",
                           "2024/12/25 8:26",
                           "25.12.2024 08:26",
                           "25/12/2024 8:26",
                           "12/25/24 8:26 AM",
                           "12/25/2024, 8:26:00\u202FAM",
                           "25-DEC-2024 08:26",
                           "Dec 25, 2024 8:26am",
                           "December 25th 2024 at 8:26",
                           "1735115160",
                           "1735115160000",
                           "1735115160000000",
                           "1735115160000000000"}) {
    Check({"timestamp", "csv"}, {{text, "2024-12-25T08:26:00Z"}});
  }
}

TEST(Cast, TimestampEdges) {
  Check({"timestamp", "csv"}, {{"0001-01-01", "0001-01-01T00:00:00Z"},
                               {"9999-12-31T23:59:59.999999Z", "9999-12-31T23:59:59.999999Z"},
                               {"0000-12-31", "!"},
                               {"9999-12-31T23:00:00-02:00", "!years 1 to 9999"},
                               {"2023-02-29", "!no such day"},
                               {"2024-12-25T24:00:00Z", "2024-12-26T00:00:00Z"},
                               {"2024-12-25 24:01", "!no such time"},
                               {"2016-12-31T23:59:60Z", "!no such time"},
                               {"12/25/69 12:05 AM", "1969-12-25T00:05:00Z"},
                               {"12/25/68 8 PM", "2068-12-25T20:00:00Z"},
                               {"12/25/24 13:00 PM", "!no such time"},
                               {"2024-12-25 08:26 CST", "!`format`"},
                               {"2024-12-25 8", "!"},
                               {"Dec 2024", "!"},
                               {"yesterday", "!"},
                               {"45651", "!spreadsheet"},
                               {"1.73512E+12", "!spreadsheet"}});
}

TEST(Cast, EpochUnitsFollowTheMagnitude) {
  Check({"timestamp"}, {{"0", "1970-01-01T00:00:00Z"},
                        {"-1.5", "1969-12-31T23:59:58.500Z"},
                        {"99999999999", "5138-11-16T09:46:39Z"},
                        {"100000000000", "1973-03-03T09:46:40Z"},
                        {"100000000000000", "1973-03-03T09:46:40Z"},
                        {"100000000000000000", "1973-03-03T09:46:40Z"},
                        {"1595008822.123456", "2020-07-17T18:00:22.123456Z"},
                        {"1595008822123456789", "2020-07-17T18:00:22.123456Z"},
                        {"1.73511516e9", "2024-12-25T08:26:00Z"},
                        {"20241225", "2024-12-25T00:00:00Z"},
                        {"25122024", "!yyyymmdd"},
                        {"1e30", "!years"},
                        {"true", "!"}});
}

TEST(Cast, DayAndMonthAreNeverGuessed) {
  Check({"date", "csv"},
        {{"01/02/2024", R"(!"01/02/2024" is not a date)"},
         {"01-02-2024", "!`date_order: day-first` or `month-first`, or the column's `format`"},
         {"02/02/2024", "2024-02-02"},
         {"13/02/2024", "2024-02-13"},
         {"02/13/2024", "2024-02-13"},
         {"01.02.2024", "2024-02-01"},
         {"02.13.2024", "!month-first"},
         {"24-12-25", "!`format`"},
         {"13/13/2024", "!no such day"}});
  Check({"date", "csv dates=day-first"}, {{"01/02/2024", "2024-02-01"},
                                          {"02/13/2024", "!`date_order: month-first`"},
                                          {"2024/01/02", "2024-01-02"}});
  Check({"date", "csv dates=month-first"}, {{"01/02/2024", "2024-01-02"},
                                            {"01.02.2024", "2024-01-02"},
                                            {"13/02/2024", "!`date_order: day-first`"},
                                            {"1 Feb 2024", "2024-02-01"}});
}

TEST(Cast, DatesKeepNoTimeOfDay) {
  Check({"date"}, {{"18460", "2020-07-17"},
                   {"-1", "1969-12-31"},
                   {"20241225", "2024-12-25"},
                   {"1735084800000", "2024-12-25"},
                   {"1735115160", "!time of day"},
                   {"1.5", "!whole"},
                   {"2932897", "!years"},
                   {R"("18460")", "!`format: epoch_days`"},
                   {R"("2024-12-25T00:00:00+02:00")", "2024-12-25"},
                   {R"("2024-12-25 00:00:01")", "!time of day"}});
  Check({.type = "date", .timezone = "Asia/Kolkata"},
        {{R"("2024-12-24T18:30:00Z")", "2024-12-25"}, {R"("2024-12-25")", "2024-12-25"}});
}

TEST(Cast, ZonesApplyWhereNoOffsetIsGiven) {
  Check({"timestamp", "csv", "", "America/New_York"},
        {{"2024-02-01 12:00", "2024-02-01T17:00:00Z"},
         {"2024-03-10 02:30", "2024-03-10T07:30:00Z"},
         {"2024-03-10 03:00", "2024-03-10T07:00:00Z"},
         {"2024-11-03 01:30", "2024-11-03T05:30:00Z"},
         {"2024-11-03 02:00", "2024-11-03T07:00:00Z"},
         {"2024-12-25T08:26:00Z", "2024-12-25T08:26:00Z"},
         {"1735115160", "2024-12-25T08:26:00Z"}});
  Check({"timestamp", "csv", "", "Australia/Sydney"}, {{"2100-01-01", "2099-12-31T13:00:00Z"}});
}

TEST(Cast, Formats) {
  Check({"timestamp", "csv dates=day-first", "%m/%d/%Y %H:%M"},
        {{"1/2/2024  8:26", "2024-01-02T08:26:00Z"},
         {"2024-01-02", "!does not match"},
         {"1/2/2024 8:26x", "!does not match"},
         {"2/30/2024 8:26", "!no such day"}});
  Check({"timestamp", "csv", "%a %d%b%y %I.%M.%S,%f%p %z %%"},
        {{"Wed 25DEC24 09.26.00,5pm +01:00 %", "2024-12-25T20:26:00.500Z"}});
  Check({"date", "csv", "%Y-%j"}, {{"2024-360", "2024-12-25"}, {"2023-366", "!no such day"}});
  Check({"date", "jsonl", "%d%m%Y"}, {{"25122024", "2024-12-25"}});
  Check({"date", "csv", "%B %Y"}, {{"December 2024", "2024-12-01"}});
  Check({"date", "csv"}, {{"45316", "!`format: spreadsheet_days`"}});
  Check({"date", "csv", "spreadsheet_days"}, {{"45316", "2024-01-25"}, {"60", "!March 1900"}});
  Check({"timestamp", "csv", "spreadsheet_days"}, {{"45316.3513888889", "2024-01-25T08:26:00Z"}});
  Check({"date", "csv", "epoch_days"}, {{"18460", "2020-07-17"}, {"2020-07-17", "!number"}});
  Check({"timestamp", "jsonl", "epoch_s"}, {{"20241225", "1970-08-23T06:33:45Z"}});
  Check({"timestamp", "jsonl", "epoch_ms"}, {{"1500", "1970-01-01T00:00:01.500Z"}});
  Check({"timestamp", "jsonl", "epoch_us"}, {{"1500", "1970-01-01T00:00:00.001500Z"}});
  Check({"timestamp", "jsonl", "epoch_ns"}, {{"-1", "1969-12-31T23:59:59.999999Z"}});
}

TEST(Cast, JsonKeepsItsText) {
  Check({"json"}, {{R"( {"a": [1.10, {} ] } )", R"({"a": [1.10, {} ] })"},
                   {R"("a\n")", R"("a\n")"},
                   {"1e999", "1e999"},
                   {"null", "null"},
                   {R"(["\ud800"])", R"(["\ufffd"])"}});
  Check({"json", "csv"}, {{R"( {"a":1} )", R"({"a":1})"},
                          {"12", "12"},
                          {"abc", "!is not JSON"},
                          {"1,2", "!"},
                          {"1],[2", "!"},
                          {"[1", "!"}});
}

TEST(Cast, Lists) {
  Check({"list<long>"}, {{R"([1,"2",null])", "[1,2,null]"},
                         {"[]", "[]"},
                         {R"(" [3, 4]")", "[3,4]"},
                         {"[1,1.5]", "!1.5 is not a long"},
                         {"7", "!7 is not a list<long>"},
                         {R"("1,2")", "!`split`"}});
  Check({"list<list<date>>"},
        {{"[[0],[],null]", "[[1970-01-01],[],null]"}, {"[0]", "!list<date>"}});
  Check({"list<json>", "csv"}, {{R"([{"a":1},"b"])", R"([{"a":1},"b"])"}});
  Check({.type = "list<string>", .dialect = "csv", .split = "|"}, {{"a| b|", "['a',' b','']"},
                                                                   {"a", "['a']"},
                                                                   {R"(["a|b"])", "['a|b']"},
                                                                   {"[a]|b", "['[a]','b']"},
                                                                   {"", "null"}});
  Check({.type = "list<double>", .dialect = "csv decimal=comma", .split = "::"},
        {{"1,5:: ::2", "[1.5,null,2]"}, {"[1.5]", "[1.5]"}});
}

TEST(TextCaster, CastsTextLikeACell) {
  TextCaster caster({Type("decimal(12,2)")});
  Cell cell;
  std::string problem;
  ASSERT_TRUE(caster.Cast("1.005", {}, cell, problem));
  EXPECT_EQ(Show(cell, Type("decimal(12,2)")), "1.01");
  EXPECT_FALSE(caster.Cast("12,5x", {}, cell, problem));
  EXPECT_EQ(problem, R"("12,5x" is not a decimal(12,2))");
  EXPECT_TRUE(cell.is_null);
}

TEST(CheckCastRule, NamesTheFault) {
  for (const auto& [column, words] : std::initializer_list<std::pair<Column, const char*>>{
           {{.type = "timestamp", .timezone = "Europe/Londn"}, "did you mean `Europe/London`?"},
           {{.type = "string", .timezone = "UTC"}, "`timezone` does not apply"},
           {{.type = "long", .format = "base64"}, "`format` does not apply"},
           {{.type = "decimal(5,2)", .format = "%Y"}, "`base64`"},
           {{.type = "string", .split = ","}, "`split` does not apply"},
           {{.type = "date", .format = "yyyy-MM-dd"}, "no year"},
           {{.type = "date", .format = "%Y %Q"}, "unknown directive"},
           {{.type = "date", .format = "%Y%"}, "unknown directive"},
           {{.type = "date", .format = "%Y-%M-%d"}, "no month"},
           {{.type = "timestamp", .format = "%Y-%m-%d %H:%m"}, "%m twice"},
           {{.type = "timestamp", .format = "%Y-%m-%d %I:%M"}, "%I and %p"}}) {
    const Error error = MustFail(CheckCastRule(column.Rule()));
    EXPECT_THAT(error.message + "; " + error.hint, HasSubstr(words));
  }
}

TEST(ColumnType, ParsesOrSuggests) {
  for (const auto& [text, name] : Cases{{"long", "long"},
                                        {"DECIMAL(12, 2)", "decimal(12,2)"},
                                        {"list<list<json>>", "list<list<json>>"}}) {
    EXPECT_EQ(Type(text).ToString(), name);
  }
  for (const auto& [text, hint] : Cases{{"strng", "`string`"},
                                        {"list<bigint>", "`long`"},
                                        {"varchar(20)", "`string`"},
                                        {"decimal", "decimal(12,2)"},
                                        {"decimal(39,0)", "1 to 38"},
                                        {"decimal(2,3)", "scale"},
                                        {"", "list<T>"}}) {
    EXPECT_THAT(MustFail(ColumnType::Parse(text)).hint, HasSubstr(hint)) << text;
  }
}

TEST(Dialect, HasAStoredForm) {
  const Dialect european{true, DateOrder::kDayFirst, DecimalMark::kComma};
  EXPECT_EQ(RenderDialect("csv", european), "csv decimal=comma dates=day-first");
  EXPECT_EQ(Dialect::Parse("xlsx sheet=1 decimal=comma dates=day-first"), european);
  EXPECT_EQ(RenderDialect("jsonl", {}), "jsonl");
  EXPECT_EQ(Dialect::Parse(""), Dialect{});
}

}  // namespace
}  // namespace podium::values
